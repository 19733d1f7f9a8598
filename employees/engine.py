"""The one turn engine: ask the model, run the tools that it calls, ask again, and write the turn back.

Each step is stored before the next, so a second attempt at a job goes on from there. A run is the
turn with one step and no tools.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

from alembic_client.errors import Forbidden
from alembic_client.text import shorten
from employees.dryrun import account_of, binding_of
from employees.models import Employee
from employees.tools import Tool
from employees.tools.registry import ToolResult, call_tool
from employees.writeback import write_back
from foundation.accounts.models import Role
from foundation.core.money import show_usd
from foundation.gateway.calls import PriceRose, make_call
from foundation.gateway.ledger import total_charged
from foundation.gateway.messages import Reply, Request, ToolCall
from foundation.gateway.models import CallState
from foundation.jobs.lease import Lease
from foundation.jobs.services import list_jobs
from memory.core.lineage import Background
from memory.models import Record


class TurnEngine(ABC):
    """The engine for one attempt at a turn. A subclass says where its messages are kept."""

    action: str
    max_steps = 1

    def __init__(
        self, lease: Lease, employee: Employee, purpose: str, ceiling_usd: Decimal | None, project: str = ""
    ) -> None:
        self.lease, self.actor, self.employee = lease, lease.job.actor, employee
        self.purpose, self.ceiling_usd, self.project = purpose, ceiling_usd, project

    def check(self) -> None:
        """Check again that the turn may run, since a job can wait a long time for a worker."""
        self.actor.require(Role.MEMBER, self.action)
        self.employee.require_active()
        self.require_readable()

    def require_readable(self) -> None:
        if not list_jobs(self.lease.job.actor).filter(pk=self.lease.job.pk).exists():
            raise Forbidden(
                f"{self.actor.name} can no longer read a space that this turn drew on, so it stopped."
            )

    def converse(self) -> None:
        while True:
            step, asked, is_answered = self.find_place()
            if asked:
                self.keep_results(asked, self._call_tools(asked, allowed=step < self.max_steps))
            elif is_answered or step >= self.max_steps:
                return
            else:
                self.take_step(step)

    def take_step(self, step: int) -> None:
        request = self.build_request()
        if request.tools and step == self.max_steps - 1:
            request = replace(request, may_call_tools=False)
        reply = self.ask(f"step-{step}" if self.max_steps > 1 else "turn", request)
        self.keep_reply(
            replace(
                reply,
                blocks=reply.whole_blocks,
                stop_reason=reply.stop_reason[:60],
                detail=shorten(reply.detail, 500),
            )
        )

    def ask(self, step: str, request: Request, aside: str = "") -> Reply:
        """A paid call, within the turn's ceiling. `aside` is the purpose of one whose reply is not for the person."""
        ceiling = self.ceiling_usd
        if not self.lease.job.calls.filter(step=step).exclude(state=CallState.RELEASED).exists():
            self.require_readable()
        left = ceiling and ceiling - total_charged(self.lease.job.calls.exclude(step=step))
        try:
            return make_call(
                lease=self.lease,
                step=step,
                request=request,
                account=account_of(self.employee, aside or self.purpose),
                agreed_usd=left,
                on_text=lambda text: self.lease.show("" if aside else text),
                is_attended=self.purpose != "schedule",
            )
        except PriceRose:
            if self.max_steps == 1:
                raise
            past = f"past the {show_usd(ceiling or '0')} agreed"
            raise PriceRose(f"The next step could take this turn {past}. Send a message to go on.") from None

    def _call_tools(self, asked: Sequence[ToolCall], *, allowed: bool) -> list[ToolResult]:
        if not allowed:
            refusal = ToolResult("Not run: this turn has reached its limit of steps.", is_error=True)
            return [refusal for _ in asked]
        tools, background = self.load_tools(), self.background()
        call = partial(
            call_tool,
            tools,
            employee=self.employee.slug,
            actor=self.actor,
            background=background,
            project=self.project,
        )
        return self.make_calls(
            asked, tools, lambda one: call(one.name, one.input, on_proposal=self.keep_proposal)
        )

    def make_calls(
        self, asked: Sequence[ToolCall], tools: Mapping[str, Tool], call: Callable[[ToolCall], ToolResult]
    ) -> list[ToolResult]:
        raise NotImplementedError("A turn with tools says which calls must wait for a person.")

    def write_back(self, ident: str, goal: str, reply: str, ending: str) -> Record | None:
        return write_back(
            employee=self.employee.slug,
            ident=ident,
            goal=goal,
            reply=reply,
            ending=ending,
            background=self.background(),
            binding=binding_of(self.employee.definition, self.actor, self.project),
        )

    @abstractmethod
    def find_place(self) -> tuple[int, list[ToolCall], bool]:
        """Return the turn's number of replies, the calls that await results, and whether the model spoke last."""

    @abstractmethod
    def build_request(self) -> Request: ...

    @abstractmethod
    def keep_reply(self, reply: Reply) -> None: ...

    @abstractmethod
    def background(self) -> Background: ...

    def load_tools(self) -> Mapping[str, Tool]:
        return {}

    def keep_proposal(self, record: Record) -> None:
        raise NotImplementedError("A turn with tools keeps what it proposed.")

    def keep_results(self, asked: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        raise NotImplementedError("A turn with tools keeps their results.")
