"""The laptop's side. It touches no database of its own."""

from collections.abc import Sequence
from dataclasses import asdict

from coding_agents.remote import Remote
from memory.core.projects import Certainty
from sessions.storing import Destination, SessionPart

# Below the API's limit on a body, with room for the rest of a batch.
_MAX_TURN_BYTES = 3_000_000


class Sender(Destination):
    def __init__(self, remote: Remote, *, agent: str, write: bool) -> None:
        super().__init__(agent=agent, write=write)
        self._remote = remote
        self._previewed: set[int] = set()

    def _store(self, parts: Sequence[SessionPart]) -> None:
        asked = [{"id": part.session.id, "keys": [turn.key for turn in part.turns]} for part in parts]
        answer = self._remote.call(
            "POST", "/capture/missing?details=true", {"agent": self.agent, "sessions": asked}
        )
        missing, unsure = set(answer["missing"]), answer.get("unsure")  # An older server knows no projects.
        self.is_private, sending = answer.get("private", False), []
        for part in parts:
            lacking = [
                turn for turn in part.turns if turn.key in missing and hash(turn.key) not in self._previewed
            ]
            turns = [turn for turn in lacking if len(turn.text.encode()) <= _MAX_TURN_BYTES]
            part.outcome.unsent += len(lacking) - len(turns)
            found = part.session.repository
            if not self.write:
                self._previewed.update(hash(turn.key) for turn in turns)
                part.outcome.new += len(turns)
            elif turns or found.certainty > (unsure or {}).get(part.session.id, Certainty.REMOTE):
                facts = {
                    key: getattr(part.session, key)
                    for key in ("id", "source", "title", "project", "model", "parent")
                }
                if unsure is not None and found.certainty and found.name:
                    facts["repository"] = found._asdict()
                sending.append((part, facts | {"turns": [asdict(turn) for turn in turns]}))
                missing -= {turn.key for turn in turns}
        if sending:
            answer = self._remote.call(
                "POST", "/capture/turns", {"agent": self.agent, "sessions": [body for _, body in sending]}
            )
            for (part, _), new in zip(sending, answer["new"], strict=True):
                part.outcome.new += new
