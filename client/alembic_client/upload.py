"""The laptop's side. It touches no database of its own."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any

import orjson

from alembic_client.histories.destination import Destination, SessionPart
from alembic_client.projects import Certainty
from alembic_client.remote import Remote

# Below the API's limit on a body, with room for the rest of a batch.
_MAX_TURN_BYTES = 3_000_000
_FACTS = ("id", "source", "title", "project", "model", "parent")


def ask_for_space(remote: Remote, named: str) -> tuple[str, bool]:
    """The space that the server would store history in, and whether it is private."""
    question: dict[str, object] = {"sessions": []}
    if named:
        question["agent"] = named
    answer = remote.call("POST", "/capture/missing?details=true", question)
    return named or answer["agent"], answer["private"]


class Sender(Destination):
    def __init__(self, remote: Remote, *, space: str, write: bool) -> None:
        """With no `agent`, the server names the sender's own private space."""
        super().__init__(space=space or ask_for_space(remote, "")[0], write=write)
        self._remote = remote
        self._previewed: set[int] = set()

    def _store(self, parts: Sequence[SessionPart]) -> None:
        asked = [
            {"id": part.session.id, "keys": [*(turn.key for turn in part.turns), *part.disowned]}
            for part in parts
        ]
        answer = self._remote.call(
            "POST", "/capture/missing?details=true", {"agent": self.space, "sessions": asked}
        )
        self.is_private, missing = answer.get("private", False), set(answer["missing"])
        # An older server knows no projects, or no actions.
        unsure, stored = answer.get("unsure"), answer.get("stored")
        sending = []
        for part in parts:
            turns = self._choose(part, missing, stored)
            disowned = {
                key: reason
                for key, reason in part.disowned.items()
                if stored and key in stored and not stored[key]["withdrawn"]
            }
            part.outcome.retracted += len(disowned)
            found = part.session.repository
            if turns or disowned or found.certainty > (unsure or {}).get(part.session.id, Certainty.REMOTE):
                facts = {key: getattr(part.session, key) for key in _FACTS}
                if unsure is not None and found.certainty and found.name:
                    facts["repository"] = found._asdict()
                if stored is None:
                    turns = [{key: turn[key] for key in turn.keys() - {"after", "actions"}} for turn in turns]
                else:
                    facts |= {"branch": part.session.branch, "disowned": disowned}
                sending.append((part, facts | {"turns": turns}))
        if sending and self.write:
            answer = self._remote.call(
                "POST", "/capture/turns", {"agent": self.space, "sessions": [body for _, body in sending]}
            )
            for (part, _), new in zip(sending, answer["new"], strict=True):
                part.outcome.new += new

    def _choose(
        self, part: SessionPart, missing: set[str], stored: dict[str, Any] | None
    ) -> list[dict[str, Any]]:
        """The turns that the server lacks, or of whose actions it knows less."""
        chosen = []
        for turn in part.turns:
            room = _MAX_TURN_BYTES - len(turn.text.encode())
            sizes = accumulate(len(orjson.dumps(deed)) for deed in turn.actions)
            deeds = [] if stored is None else turn.actions[: bisect_right(list(sizes), room)]
            there = (stored or {}).get(turn.key, {"actions": 0, "failed": 0})
            has_news = len(deeds) > there["actions"] or sum(deed.failed for deed in deeds) > there["failed"]
            is_wanted = turn.key in missing or (has_news and turn.key in (stored or ()))
            if not is_wanted or hash(turn.key) in self._previewed:
                continue
            if room < 0:
                part.outcome.unsent += 1
                continue
            chosen.append(asdict(replace(turn, actions=deeds)))
            part.outcome.actions += max(len(deeds) - there["actions"], 0)
            missing_here = turn.key in missing
            missing.discard(turn.key)
            if not self.write:
                self._previewed.add(hash(turn.key))
                part.outcome.new += missing_here
        return chosen
