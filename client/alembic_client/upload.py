"""Sending an import's sessions to a team's server."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any

import orjson

from alembic_client.histories.actions import Action
from alembic_client.histories.destination import Destination, Earlier, SessionPart
from alembic_client.histories.locating import Locator
from alembic_client.histories.report import FileCount
from alembic_client.projects import Certainty
from alembic_client.remote import Remote

# Below the API's limit on a body, with room for the rest of a batch.
_MAX_TURN_BYTES = 3_000_000
_FACTS = ("id", "source", "title", "project", "model", "parent")


class Uploader(Destination):
    def __init__(self, remote: Remote, *, space: str, write: bool) -> None:
        super().__init__(space=space, write=write)
        self._remote = remote
        self._previewed: set[int] = set()

    def begin(self, *, skip_known: bool) -> Earlier:
        return Earlier()  # The server is asked about each turn, and knows no file.

    def finish(self, files: Sequence[FileCount], locator: Locator, *, remember: bool) -> dict[str, str]:
        return {}

    def _store(self, parts: Sequence[SessionPart]) -> None:
        asked = [
            {"id": part.session.id, "keys": [*(turn.key for turn in part.turns), *part.disowned]}
            for part in parts
        ]
        answer = self._remote.call(
            "POST", "/capture/missing?details=true", {"agent": self.space, "sessions": asked}
        )
        self.is_private, self.keep_days = answer["private"], answer.get("keep_days")
        missing, unsure, stored = set(answer["missing"]), answer["unsure"], answer["stored"]
        lacking = answer["without_commit"]
        sending = []
        for part in parts:
            turns = self._choose(part, missing, stored)
            disowned = {
                key: reason
                for key, reason in part.disowned.items()
                if key in stored and not stored[key]["withdrawn"]
            }
            part.outcome.retracted += len(disowned)
            found = part.session.repository
            is_surer = found.certainty > unsure.get(part.session.id, Certainty.REMOTE)
            told = {key: value for key in ("person", "commits") if (value := getattr(part.session, key))}
            if turns or disowned or told or is_surer or (part.session.commit and part.session.id in lacking):
                facts = {key: getattr(part.session, key) for key in _FACTS}
                if found.certainty and found.name:
                    facts["repository"] = found._asdict()
                facts |= {"branch": part.session.branch, "commit": part.session.commit, "disowned": disowned}
                sending.append((part, facts | told | {"turns": turns}))
        if sending and self.write:
            answer = self._remote.call(
                "POST", "/capture/turns", {"agent": self.space, "sessions": [body for _, body in sending]}
            )
            for (part, _), new in zip(sending, answer["new"], strict=True):
                part.outcome.new += new

    def _choose(self, part: SessionPart, missing: set[str], stored: dict[str, Any]) -> list[dict[str, Any]]:
        """Return the turns that the server lacks, or of whose actions it knows less."""
        chosen = []
        for turn in part.turns:
            there = stored.get(turn.key, {"actions": 0, "failed": 0})
            is_missing = turn.key in missing
            if not (is_missing or (turn.key in stored and _has_news(turn.actions, there))):
                continue
            room = _MAX_TURN_BYTES - len(turn.text.encode())
            sizes = accumulate(len(orjson.dumps(action)) for action in turn.actions)
            actions = turn.actions[: bisect_right(list(sizes), room)]
            if not (is_missing or _has_news(actions, there)) or hash(turn.key) in self._previewed:
                continue
            if room < 0:
                part.outcome.unsent += 1
                continue
            sent = asdict(replace(turn, actions=actions))
            chosen.append({key: value for key, value in sent.items() if value is not None})
            part.outcome.actions += max(len(actions) - there["actions"], 0)
            missing.discard(turn.key)
            if not self.write:
                self._previewed.add(hash(turn.key))
                part.outcome.new += is_missing
        return chosen


def _has_news(actions: Sequence[Action], stored: dict[str, int]) -> bool:
    known = {
        "actions": len(actions),
        "failed": sum(action.failed for action in actions),
        "committing": sum(bool(action.commits) for action in actions),
    }
    return any(count > stored.get(key, count) for key, count in known.items())
