"""A conversation as the model is to see it now: its segment, its live messages, and their size."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import zip_longest
from typing import Any

from django.conf import settings
from django.utils import timezone

from conversations.builder import build_segment
from conversations.core.context import WITHDRAWN, Entry, build_request, estimate_json
from conversations.core.summary import Sizes
from conversations.models import Conversation, Message, Segment
from conversations.tools import list_left_out
from employees.core.prompt import choose_model, dateline
from employees.dryrun import binding_of
from foundation.accounts.actors import Actor
from foundation.core.tokens import estimate_tokens
from foundation.gateway.facts import USUAL_WINDOW, ModelFacts, find_facts
from foundation.gateway.messages import Request, TextBlock, ToolCall, ToolOutput, ToolSpec
from foundation.gateway.prices import find_tariff
from memory.models import Exposure
from memory.recall import find_unusable


@dataclass(frozen=True)
class State:
    conversation: Conversation
    actor: Actor
    segment: Segment
    messages: list[Message]

    @classmethod
    def load(cls, conversation: Conversation, actor: Actor) -> "State":
        if conversation.pk is None:
            return cls(conversation, actor, build_segment(conversation, actor, None), [])
        actor, segment = conversation.with_company(actor), conversation.latest_segment()
        live = conversation.messages.filter(number__gte=segment.first_message, is_left_out=False)
        return cls(conversation, actor, segment, list(live.defer("terms")))

    @property
    def model(self) -> str:
        return choose_model(
            self.conversation.employee.definition.soul.model_preferences, settings.FALLBACK_MODEL
        )[0]

    @cached_property
    def facts(self) -> ModelFacts:
        return find_facts(self.model)

    @cached_property
    def sizes(self) -> Sizes:
        tariff, cap = find_tariff(self.model), self.conversation.employee.definition.limits.compact_at_tokens
        dearer_from = tariff.dearer_from if tariff else None
        return Sizes.of(
            self.facts.window or USUAL_WINDOW, cap or (dearer_from * 3 // 4 if dearer_from else None)
        )

    @cached_property
    def entries(self) -> list[Entry]:
        return [
            self._entry(message) for message in self.messages if message.number >= self.segment.first_message
        ]

    @cached_property
    def tools_left_out(self) -> dict[str, str]:
        return list_left_out(
            self.conversation.employee.definition, [one["name"] for one in self.segment.tools]
        )

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The frozen tools that today's model takes."""
        return [one for one in self.segment.tools if one["name"] not in self.tools_left_out]

    @property
    def estimated_tokens(self) -> int:
        frozen = estimate_tokens(self.segment.system + self.segment.recap) + estimate_json(self.tools)
        return frozen + sum(entry.tokens for entry in self.entries)

    @property
    def tool_tokens(self) -> dict[str, int]:
        """The tokens that each tool adds to every request."""
        return {tool["name"]: estimate_json(tool) for tool in self.tools}

    @property
    def tokens(self) -> int:
        """The last reported size plus an estimate of what came since. All is estimated until there is a report."""
        if self.conversation.anchor_tokens is None:
            return self.estimated_tokens
        since = (entry.tokens for entry in self.entries if entry.number > self.conversation.anchor_message)
        return self.conversation.anchor_tokens + sum(since)

    @property
    def may_compact(self) -> bool:
        return self.conversation.wait_until is None or self.conversation.wait_until <= timezone.now()

    def is_full(self, text: str) -> bool:
        return (
            bool(self.messages)
            and self.may_compact
            and self.tokens + estimate_tokens(text) >= self.sizes.trigger
        )

    def overflows(self, text: str) -> bool:
        """Tell whether a request is too large for the model. Some servers would cut it short, and say nothing."""
        return bool(self.messages and self.facts.find_excess(self.request(text)))

    def request(self, text: str = "") -> Request:
        """Build the next request. `text` is a message that isn't stored yet."""
        request = build_request(
            model=self.model,
            max_tokens=self.conversation.employee.definition.limits.max_output_tokens,
            system=self.segment.system,
            tools=[ToolSpec(**tool) for tool in self.tools],
            summary=self.segment.recap,
            entries=self.entries
            + ([Entry(0, 0, "user", [TextBlock(text)], dateline=self._date(timezone.now()))] if text else []),
        )
        return self.facts.fit(request, self.conversation.employee.definition.soul.model_preferences.effort)

    def rebuilt(self) -> "State":
        """Return a state with the same messages, under an unsaved segment from the live builder."""
        segment = build_segment(self.conversation, self.actor, self.segment)
        segment.struck = sorted(
            {*self.segment.struck, *self._withdrawn[1]} & {m.number for m in self.messages}
        )
        return replace(self, segment=segment)

    @property
    def holds_withdrawn(self) -> bool:
        return any(self._withdrawn)

    @cached_property
    def _withdrawn(self) -> tuple[bool, set[int]]:
        """Tell whether the prompt holds a record that the binding no longer allows, and which tool results do."""
        results = {
            m.pk: m.number for m in self.messages if m.role == "tool" and m.number not in self.segment.struck
        }
        shown = list(Exposure.objects.filter(message__in=list(results)).values_list("message", "record"))
        in_prompt = {key for key, _ in self.segment.memory}
        binding = binding_of(self.conversation.employee.definition, self.actor)
        unusable = find_unusable(binding, in_prompt | {record for _, record in shown})
        return bool(in_prompt & unusable), {
            results[message] for message, record in shown if record in unusable
        }

    def _entry(self, message: Message) -> Entry:
        blocks = message.content
        if message.number in self.segment.struck:
            blocks = [replace(block, text=WITHDRAWN) for block in blocks if isinstance(block, ToolOutput)]
        return Entry(
            message.number,
            message.turn_id,
            "assistant" if message.role == "assistant" else "user",
            blocks,
            message.bound_to,
            self._date(message.at) if message.role == "user" else "",
            [permit.without_result for permit in message.permits.all()]
            if message.number in self._cut_off
            else (),
        )

    @cached_property
    def _cut_off(self) -> set[int]:
        """The numbers of the replies whose turns ended before their calls had results."""
        pairs = zip_longest(self.messages, self.messages[1:])
        last = (
            one for one, after in pairs if one.role == "assistant" and not (after and after.role == "tool")
        )
        return {one.number for one in last if any(isinstance(block, ToolCall) for block in one.content)}

    def _date(self, at: datetime) -> str:
        chat = self.conversation
        return "" if chat.day_of(at) == chat.day_of(chat.started_at) else dateline(at, chat.zone or "UTC")
