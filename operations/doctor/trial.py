"""A paid trial of a real provider, with the requests that runs, chats and distillation make. It stores no memory."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, Decimal

from alembic_client.checks import check
from alembic_client.errors import AlembicError, Conflict, Invalid
from alembic_client.text import counted
from conversations.core import context, summary
from conversations.core.context import Entry
from distillation.core import requests as distilling
from distillation.core.check import FAILURES, judge_reply
from distillation.core.spans import SentTurn, split_turn
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.validation import check_model
from foundation.gateway.calls import PriceRose, make_call
from foundation.gateway.catalogue import refresh_provider, suggest_model
from foundation.gateway.facts import USUAL_WINDOW, ModelFacts, find_facts
from foundation.gateway.ledger import Account, total_charged, total_charges
from foundation.gateway.messages import (
    Block,
    Reply,
    Request,
    Said,
    Stop,
    TextBlock,
    ToolCall,
    ToolOutput,
    ToolSpec,
    Usage,
    describe_ending,
)
from foundation.gateway.offers import Offer
from foundation.gateway.prices import require_tariff
from foundation.gateway.provider import find_provider, list_providers
from foundation.gateway.shapes import charges_out
from foundation.jobs.kinds import Payload
from foundation.jobs.lease import Lease
from foundation.jobs.models import Job
from foundation.jobs.services import create_job
from operations.doctor.checks import models_in_use

KIND = "doctor.trial"
ACCOUNT = Account("doctor")
MAX_TOKENS = 1200
CALLS = 7
# No request of the trial is larger, with the replies before it.
MAX_REQUEST_BYTES = 5000
SYSTEM = "You are helping to test an installation. Answer in one short sentence."
TOOL = ToolSpec("read_gauge", "Read the gauge.", {"type": "object", "properties": {}})
SAID = "We decided to keep our backups for 35 days, because the auditors ask for five weeks."


class Trial(Payload):
    model: str
    max_cost_usd: Decimal


def choose_model(model: str | None, strictly: bool = True) -> str:
    """Return the model to try.

    It is the one that was named, the installation's, an employee's, or Anthropic's cheapest line.
    """
    usable = (name for name in models_in_use() if find_provider(name)[0].is_set_up)
    chosen = check_model(model or next(usable, "") or suggest_model("haiku"))
    others = ", ".join(one.prefix for one in list_providers() if one.is_set_up)
    must_be_set_up = strictly and not model
    if must_be_set_up and others and not find_provider(chosen)[0].is_set_up:
        raise Invalid(
            f"Name the model to try, starting with {others}. `alembic model list --online` lists them.",
            field="model",
        )
    return chosen


def price_trial(model: str) -> tuple[Offer, Decimal, Decimal]:
    """Return a trial's offer, with its likely and its highest cost."""
    facts, tariff = find_facts(model), require_tariff(model)
    first = _fit(facts, Request(model, MAX_TOKENS, SYSTEM, [Said("user", "Count from one to ten.")]))
    largest = replace(first, system=[TextBlock("x" * MAX_REQUEST_BYTES, is_cached=True)])
    likely = tariff.cost(Usage(300, 200 if facts.thinks else 100))
    return (
        Offer("try a provider", ACCOUNT, first),
        likely * CALLS,
        (tariff.highest_cost(largest) * CALLS).quantize(Decimal("0.0001"), ROUND_CEILING),
    )


def start_trial(*, actor: Actor, model: str, max_cost_usd: Decimal | None, inline: bool = False) -> Job:
    """Start the job that tries a model. `max_cost_usd` is the price that the person was shown."""
    actor.require(Role.ADMIN, "try a provider")
    offer, _, highest = price_trial(model)
    offer.check(actor)
    if max_cost_usd is not None and highest > max_cost_usd:
        raise Conflict("The trial's price is above the one agreed, so nothing was sent. Look again.")
    trial = Trial(model=model, max_cost_usd=highest)
    return create_job(actor=actor, kind=KIND, title=f"Try {model}", params=trial, inline=inline)


def perform(lease: Lease, trial: Trial) -> Mapping[str, object]:
    lease.job.actor.require(Role.ADMIN, "try a provider")
    problem = refresh_provider(find_provider(trial.model)[0])
    attempt = _Attempt(lease, trial)
    window = (
        f"{attempt.facts.window:,} tokens"
        if attempt.facts.window
        else "not known, so a chat assumes 200,000 tokens"
    )
    # Not a failure: many servers keep no list.
    checks = [check("model list", "", f"{problem} The window of {trial.model} is {window}.".strip())]
    steps: dict[str, Callable[[], str]] = {
        "streamed reply": attempt.stream,
        "tool call": attempt.call_tool,
        "compaction": attempt.compact,
        "distillation": attempt.distil,
    }
    for done, (name, step) in enumerate(steps.items()):
        lease.renew(done=done, total=len(steps), note=f"Trying: {name}.")
        try:
            if done and not attempt.has_answered:
                raise Conflict("Not tried, since the first call failed.")
            checks.append(check(name, "", step()))
        except AlembicError as error:
            checks.append(check(name, str(error), ""))
    return {"model": trial.model, "checks": checks, **charges_out(total_charges(lease.job.calls.all()))}


def _fit(facts: ModelFacts, request: Request) -> Request:
    return replace(facts.fit_chore(request), max_tokens=facts.allow(MAX_TOKENS))


class _Attempt:
    """One run through a trial's steps. Each step returns what it saw, or raises what is wrong."""

    def __init__(self, lease: Lease, trial: Trial) -> None:
        self.lease, self.trial, self.facts = lease, trial, find_facts(trial.model)
        self.entries: list[Entry] = []
        self.heard: list[str] = []
        self.recap, self.calls, self.has_answered = "", 0, False

    def stream(self) -> str:
        reply = self._chat(TextBlock("Count from one to ten."), turn=1)
        if not reply.text.strip():
            raise Conflict("The reply had no text. Try another model.")
        if reply.usage is None:
            raise Conflict(
                "The reply reported no usage, so each call is charged its highest cost. Upgrade the server."
            )
        pieces = counted(sum(map(bool, self.heard)), "piece")
        return f"{counted(reply.usage.output_tokens, 'token')} came in {pieces}."

    def call_tool(self) -> str:
        reply = self._chat(TextBlock("Call read_gauge, and then tell me the reading."), turn=2)
        if not (calls := [block for block in reply.blocks if isinstance(block, ToolCall)]):
            raise Conflict(
                "The model called no tool, so chats could not search memory. Choose a model that calls tools. "
                "llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice with a --tool-call-parser."
            )
        if "4217" not in self._chat(
            *(ToolOutput(call.id, "4217", False) for call in calls), turn=2, may_call_tools=False
        ).text.replace(",", ""):
            raise Conflict(
                "The model called the tool, but didn't repeat its result. Try a more capable model."
            )
        return "The model called a tool and used its result."

    def compact(self) -> str:
        """Try a chat after compaction.

        The second turn stays word for word, so its thinking is now under another prefix.
        """
        covered = [entry for entry in self.entries if entry.turn == 1]
        sizes = summary.Sizes.of(USUAL_WINDOW, None)
        request = summary.build_summary_request(
            model=self.trial.model, previous="", entries=covered, topic="", sizes=sizes, max_characters=1000
        )
        if not (written := self._ask(request).text.strip()):
            raise Conflict("The summary was empty, so long chats could not be compacted. Try another model.")
        self.recap, self.entries = summary.render_summary(written[:600], [], []), self.entries[len(covered) :]
        self._chat(TextBlock("Say that you are still here."), turn=3, may_call_tools=False)
        self._chat(TextBlock("Say goodbye."), turn=4, may_call_tools=False)
        return "A chat went on for two turns after its summary."

    def distil(self) -> str:
        spans = list(split_turn(SentTurn("trial", "user", SAID)))
        reply = self._ask(distilling.build_request(spans, self.trial.model))
        outcome, claims = judge_reply(reply.text, reply.stop_reason, spans)
        if kept := [claim for claim in claims if not claim.reason]:
            return f"{counted(len(kept), 'claim')} passed the quote check."
        why = FAILURES.get(outcome) or (
            f"Its claims were dropped: {claims[0].reason}."
            if claims
            else "It found nothing in a plain decision."
        )
        raise Conflict(f"{why} Distil with a more capable model.")

    def _chat(self, *blocks: Block, turn: int, may_call_tools: bool = True) -> Reply:
        asked = [*self.entries, Entry(0, turn, "user", list(blocks))]
        request = context.build_request(
            model=self.trial.model,
            max_tokens=MAX_TOKENS,
            system=SYSTEM,
            tools=[TOOL],
            summary=self.recap,
            entries=asked,
        )
        reply = self._ask(replace(request, may_call_tools=may_call_tools and turn > 1))
        self.entries = [
            *asked,
            Entry(
                0, turn, "assistant", context.keep_blocks(reply.whole_blocks), context.digest_request(request)
            ),
        ]
        return reply

    def _ask(self, request: Request) -> Reply:
        self.calls += 1
        step = f"call-{self.calls}"
        left = self.trial.max_cost_usd - total_charged(self.lease.job.calls.exclude(step=step))
        try:
            reply = make_call(
                lease=self.lease,
                step=step,
                request=_fit(self.facts, request),
                account=ACCOUNT,
                agreed_usd=left,
                on_text=self._hear,
            )
        except PriceRose:
            raise Conflict("The trial has reached its highest cost, so this was not tried.") from None
        self.has_answered = True
        if reply.stop_reason == Stop.REFUSED:
            raise Conflict(describe_ending(reply.stop_reason, reply.detail))
        return reply

    def _hear(self, text: str) -> None:
        self.lease.show("")
        self.heard.append(text)
