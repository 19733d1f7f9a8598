"""One `alembic distill run`: each waiting request goes to the person's agent, and its reply to the check."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from alembic_client.distilling.holding import Holding
from alembic_client.distilling.programs import BILLING_VARIABLES, Program, Reply, Unanswered
from alembic_client.distilling.shapes import Outlook
from alembic_client.errors import AlembicError
from alembic_client.remote import Unreachable
from alembic_client.store import Store
from alembic_client.text import counted, shorten

MAX_UNANSWERED_IN_A_ROW, LISTED_SKIPS = 3, 5
PAUSES = (1, 5, 20)
"""Seconds between tries to hand in a reply, which has cost the person part of their plan."""
_OF_ONE_REPLY = (409, 413, 422)


class Run:
    def __init__(
        self, store: Store, space: str, program: Program, tell: Callable[[str], None], *, skipped: bool
    ) -> None:
        self.store, self.space, self.program, self.tell, self.skipped = store, space, program, tell, skipped
        self.counts = {"requests": 0, "kept": 0, "dropped": 0, "left": 0}
        self._holding = Holding(store, space)

    def carry_out(self, limit: int | None) -> str:
        """Distil until nothing is left or `limit` requests were sent. Return what stopped it before that."""
        self._holding.give_back()
        outlook = self._look_ahead()
        for line in self._describe(outlook, limit):
            self.tell(line)
        if limit == 0:
            return ""
        obstacle = ""
        try:
            self._send_all(limit, outlook["requests"] if limit is None else min(limit, outlook["requests"]))
        except KeyboardInterrupt:
            return "Stopped. Run this again to resume."
        except AlembicError as error:
            obstacle = str(error)
        finally:
            self._holding.give_back()
        with suppress(AlembicError):
            self._look_ahead()
        return obstacle

    def _look_ahead(self) -> Outlook:
        outlook = self.store.look_ahead(self.space, self.skipped)
        self.counts["left"] = outlook["requests"] + outlook["out"]
        return outlook

    def _send_all(self, limit: int | None, expected: int) -> None:
        """A request with no usable reply stays held until the run ends, so that the run goes on to the others."""
        failures: list[Unanswered] = []
        tried: set[int] = set()
        while self.counts["requests"] != limit and len(failures) < MAX_UNANSWERED_IN_A_ROW:
            if (handout := self.store.hand_out(self.space, self.skipped, fresh=True))["id"] is None:
                break
            self._holding.hold(handout["id"])
            if (digest := hash(handout["transcript"])) in tried:
                continue  # It was held for so long that it was offered again.
            try:
                outcome, failures = self._hand_in(handout["id"], self.program.answer(handout)), []
            except Unanswered as failure:
                tried.add(digest)
                failures.append(failure)
                outcome = f"left for the next run. {failure}"
            number = self.counts["requests"] = self.counts["requests"] + 1
            self.tell(f"Request {number:,} of {max(number, expected):,}: {outcome}")
        if failures and len(failures) in (MAX_UNANSWERED_IN_A_ROW, self.counts["requests"]):
            raise Unanswered(
                f"{counted(len(failures), 'request')} in a row got no usable reply. {failures[-1]} "
                "Run this again to resume, perhaps with another --model."
            )

    def _hand_in(self, ident: str, reply: Reply) -> str:
        result = self._submit(ident, reply)
        self._holding.release(ident)
        self.counts["kept"] += result["kept"]
        self.counts["dropped"] += result["dropped"]
        self.counts["left"] = max(self.counts["left"] - 1, 0)
        if "cued" in result:
            return f"cues for {counted(result['cued'], 'record')}."
        return f"kept {result['kept']}, dropped {result['dropped']}."

    def _submit(self, ident: str, reply: Reply, tries: int = 0) -> Any:
        try:
            return self.store.submit(self.space, ident, reply.model, reply.text)
        except Unreachable:
            if tries == len(PAUSES):
                raise
            time.sleep(PAUSES[tries])
            return self._submit(ident, reply, tries + 1)
        except AlembicError as error:
            if error.status in _OF_ONE_REPLY:
                raise Unanswered(
                    f"The reply was not taken: {str(error).partition('. ')[0].rstrip('.')}."
                ) from None
            raise

    def _describe(self, outlook: Outlook, limit: int | None) -> list[str]:
        label, requests, skipped = self.program.label, outlook["requests"], outlook["skipped"]
        tokens = outlook["tokens"] + requests * self.program.added_tokens
        waiting = [(outlook["sessions"], "session"), (outlook["documents"], "document")]
        texts = " and ".join(counted(count, noun) for count, noun in waiting if count)
        work = f"{texts} to distil" if texts else "records that wait for cues"
        lines = [
            f"{self.space} has {work}: {counted(requests, 'request')}, "
            f"about {round(tokens, -2):,} tokens, through your own {label} and its sign-in."
            if requests
            else f"{self.space} has nothing to send."
        ]
        if limit is not None and 0 < limit < requests:
            lines.append(
                f"This run sends {limit:,} of them, about {round(tokens * limit // requests, -2):,} tokens."
            )
        if outlook["sessions"]:
            pasted = outlook["pasted_tokens"]
            logs = f", and about {pasted:,} tokens of pasted logs" if pasted else ""
            lines.append(f"Left out: the assistant's routine narration{logs}.")
        if skipped:
            lines.append(
                f"Skipped: {counted(len(skipped), 'session')}. --limit 0 lists all, and --skipped distils them."
            )
            shown = skipped if limit == 0 else skipped[:LISTED_SKIPS]
            lines += [f"- {one['session']} “{shorten(one['title'], 60)}”: {one['reason']}" for one in shown]
        if outlook["out"]:
            lines.append(
                f"Another run or agent has {counted(outlook['out'], 'request')}, for half an hour at most."
            )
        if outlook["elsewhere"]:
            lines.append(
                f"Sessions of yours also wait in {', '.join(outlook['elsewhere'])}. Name one with --space."
            )
        if requests and (withheld := [name for name in BILLING_VARIABLES if os.environ.get(name)]):
            lines.append(f"So that nothing is billed by surprise, {label} doesn't get {', '.join(withheld)}.")
        return lines

    def describe_result(self) -> str:
        counts = self.counts
        where = f"{self.store.address.rstrip('/')}/review/" if self.store.address else "`alembic review list`"
        return (
            f"Sent {counted(counts['requests'], 'request')}, with {counts['left']:,} left. "
            f"Kept {counted(counts['kept'], 'claim')} and dropped {counts['dropped']:,}."
        ) + (f" To review them: {where}" if counts["kept"] else "")
