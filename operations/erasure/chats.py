"""Taking erased text out of the conversations that saw it."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from alembic_client.errors import Conflict
from alembic_client.names import ERASED
from conversations.approvals import go_on_if_decided
from conversations.models import Conversation, Message, PermitState, Turn
from conversations.services import list_that_saw
from employees.core.prompt import strike_lines
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.db import any_of, save_changes
from foundation.gateway.ledger import erase_replies, erase_thinking
from foundation.gateway.messages import Block, TextBlock, ToolCall, ToolOutput, without_thinking
from foundation.gateway.models import Call, CallState
from foundation.gateway.stored import dump_blocks
from foundation.jobs.models import JobState
from memory.erasure.eraser import Eraser
from memory.models import Record


def require_no_chat_using(records: QuerySet[Record], actor: Actor) -> None:
    if busy := list_that_saw(records, actor).filter(turns__job__state=JobState.RUNNING).first():
        raise Conflict(
            f"Conversation {busy.ident} is in a turn with this text. "
            "Nothing was erased. Stop it, or wait for it to end."
        )


def scrub_conversations(eraser: Eraser, typed_in: Collection[int]) -> set[int]:
    touched = [
        *list_that_saw(eraser.records, COMMAND_LINE),
        *Conversation.objects.filter(pk__in=any_of(typed_in)),
    ]
    for conversation in set(touched) - eraser.scrubbed:
        if (size := _size_at_rest(conversation)) is not None:
            _scrub(conversation, eraser)
        # A turn may have slipped in between two steps.
        is_clean = size is not None and _size_at_rest(conversation) == size
        (eraser.scrubbed if is_clean else eraser.busy).add(conversation)
    return {conversation.pk for conversation in touched}


def _size_at_rest(conversation: Conversation) -> int | None:
    if conversation.turns.filter(job__state=JobState.RUNNING).exists():
        return None
    return conversation.messages.count() + conversation.segments.count()


def _scrub(conversation: Conversation, eraser: Eraser) -> None:
    segments = list(conversation.segments.all())
    turns = list(conversation.turns.select_related("job").order_by("id"))
    showing = set(
        conversation.list_exposures()
        .filter(record__remnant__job=eraser.job)
        .values_list("message", flat=True)
    )
    erase_replies(
        Call.objects.filter(job__chat_turn__conversation=conversation).exclude(state=CallState.SETTLED),
        ERASED,
    )
    erase_thinking(Call.objects.filter(job__chat_turn__conversation=conversation))
    for segment in segments:
        segment.system = strike_lines(segment.system, eraser.find_lines(segment=segment))
    texts = {
        turn.pk: ERASED if turn.episode_id in eraser.named else eraser.strike(turn.text) for turn in turns
    }
    # What else could have given the model a word.
    context = " ".join(
        {*texts.values(), *(line for segment in segments for line in segment.system.split("\n"))}
    )
    is_tainted = eraser.test_against(context)
    for turn in turns:
        for message in turn.messages.filter(role="assistant"):
            if len(kept := without_thinking(message.content)) < len(message.content):
                save_changes(message, blocks=dump_blocks(kept))
        if turn.stop_detail:
            save_changes(turn, stop_detail=eraser.strike(turn.stop_detail))
        changed = [
            one
            for one in turn.messages.all()
            if _scrub_message(one, texts[turn.pk], one.pk in showing, is_tainted)
        ]
        replies = (reply.text for call in turn.job.calls.all() if (reply := call.reply))
        if changed or texts[turn.pk] != turn.text or any(map(is_tainted, [turn.job.output, *replies])):
            with transaction.atomic():
                for message in changed:
                    message.save(update_fields=["blocks", "terms"])
                    # Its arguments may no longer be those that a person saw.
                    unused = message.permits.filter(state__in=(PermitState.WAITING, PermitState.ALLOWED))
                    unused.update(state=PermitState.DENIED, decided_by="an erasure")
                    transaction.on_commit(partial(go_on_if_decided, turn.job_id, wake=False))
                _scrub_turn(turn, texts[turn.pk], eraser)
    for segment in segments:
        segment.summary = ERASED if is_tainted(segment.summary) else segment.summary
        segment.own_words = [text for text in segment.own_words if not is_tainted(text)]
        segment.identifiers = [name for name in segment.identifiers if not is_tainted(name)]
        segment.topic = eraser.strike(segment.topic)
        segment.save()
    if turns[0].text != conversation.title and ERASED in turns[0].text:
        Conversation.objects.filter(pk=conversation.pk).update(title=ERASED)


def _words(dumped: str) -> str:
    return dumped.replace("\\n", " ")


def _scrub_message(message: Message, typed: str, shows_it: bool, is_tainted: Callable[[str], bool]) -> bool:
    def scrub(block: Block) -> Block:
        match block:
            case _ if message.role == "user":
                return TextBlock(typed)
            case ToolOutput(_, text) if shows_it or is_tainted(_words(text)):
                return replace(block, text=ERASED)
            case ToolCall(_, _, given) if is_tainted(_words(json.dumps(given, ensure_ascii=False))):
                return replace(block, input={})
            case TextBlock(text) if is_tainted(text):
                return TextBlock(ERASED)
        return block

    before = message.content
    message.blocks, message.terms = dump_blocks(list(map(scrub, before))), ""
    return message.content != before


def _scrub_turn(turn: Turn, text: str, eraser: Eraser) -> None:
    turn.text = text
    turn.save(update_fields=["text"])
    erase_replies(turn.job.calls.all(), ERASED)
    save_changes(turn.job, output="")
    written = Record.objects.with_status().filter(chat_turns=turn)
    eraser.erase_copies([record for record in written if ERASED in text or eraser.taints(record.text, text)])
    # What the employee proposed from the text is a copy of it too.
    eraser.erase_copies([record for record in turn.proposals.all() if eraser.taints(record.text, text)])
