"""ChatGPT's `conversations.json` and its shards. Only the branch that the person last saw is read."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from alembic_client.errors import AlembicError
from alembic_client.files.jsonl import parse_json
from alembic_client.histories.history import (
    Entry,
    History,
    HistoryFormat,
    as_id,
    as_list,
    as_object,
    as_text,
    as_time,
    fingerprint,
    join_pieces,
    parse_object,
    visible_branch,
)

_BRACKET_CITATION = re.compile(r"【\d+(?::\d+)?†[^【】]*】")
_SPAN = re.compile("\ue200([^\ue200\ue201\ue202]*+)\ue202?([^\ue200\ue201]*+)\ue201")
_MARKERS = re.compile("[\ue200-\ue204]")


def recognises(entry: Entry) -> bool:
    return isinstance(entry.get("mapping"), dict) and not {
        "id",
        "conversation_id",
        "current_node",
        "title",
    }.isdisjoint(entry)


def read(entries: Iterable[Entry]) -> Iterator[History]:
    for conversation in entries:
        nodes = {key: as_object(node) for key, node in as_object(conversation.get("mapping")).items()}
        messages = {key: as_object(node.get("message")) for key, node in nodes.items()}
        times = {key: as_time(message.get("create_time")) for key, message in messages.items()}
        parents = {key: as_text(node.get("parent")) for key, node in nodes.items()}
        branch = visible_branch(parents, as_text(conversation.get("current_node")), times.get)
        history = History(
            as_id(conversation.get("conversation_id"))
            or as_id(conversation.get("id"))
            or fingerprint("".join(branch[:2])),
            title=as_text(conversation.get("title")),
            model=as_text(conversation.get("default_model_slug")),
            started_at=as_time(conversation.get("create_time")),
            messages=sum(map(bool, messages.values())),
        )
        call = ""
        for node in branch:
            message = messages[node]
            role, metadata = as_object(message.get("author")).get("role"), as_object(message.get("metadata"))
            content, recipient = as_object(message.get("content")), message.get("recipient")
            key = f"chatgpt:{history.id}:{as_id(message.get('id')) or as_id(node)}"
            if role == "tool":
                _take_result(history, call, content, metadata, times[node])
            elif recipient not in ("all", None):
                if role == "assistant":
                    given = as_text(content.get("text")) or join_pieces(
                        map(as_text, as_list(content.get("parts")))
                    )
                    history.act(call := key, as_text(recipient), given)
            elif role in ("user", "assistant") and not metadata.get("is_visually_hidden_from_conversation"):
                history.add(key, role, _prose(content, role), times[node])
                history.model = as_text(metadata.get("model_slug")) or history.model
        yield history


def _take_result(history: History, call: str, content: Entry, metadata: Entry, at: datetime | None) -> None:
    """Take a tool's result: note a failure, or add a report as a turn.

    A deep research report is the reply that the person saw, and only the state of its widget holds it.
    """
    run = as_object(metadata.get("aggregate_result"))
    if content.get("content_type") == "system_error" or as_text(run.get("status")).startswith("failed"):
        history.fail(call, as_text(content.get("text")))
    state = parse_object(as_object(metadata.get("chatgpt_sdk")).get("widget_state"))
    if (report := as_object(state.get("report_message"))) and state.get("status") in ("completed", None):
        text = _prose(as_object(report.get("content")), "assistant")
        key = f"chatgpt:{history.id}:{as_id(report.get('id')) or fingerprint(text)}"
        if not any(turn.key == key or turn.text == text for turn in history.turns):
            history.add(key, "assistant", text, as_time(report.get("create_time")) or at)


def _prose(content: Entry, role: str) -> str:
    if content.get("content_type") not in ("text", "multimodal_text"):
        return ""
    pieces = [
        as_text(part.get("text") if as_object(part).get("content_type") == "audio_transcription" else part)
        for part in as_list(content.get("parts"))
    ]
    return join_pieces(map(_without_citations, pieces) if role == "assistant" else pieces)


def _without_citations(text: str) -> str:
    return (
        text if text.isascii() else _MARKERS.sub("", _SPAN.sub(_span_words, _BRACKET_CITATION.sub("", text)))
    )


def _span_words(span: re.Match[str]) -> str:
    """Return the words to keep of a marked span.

    An entity's name and a link's label are words of the sentence. Any other span is a citation or a widget.
    """
    if span[1] in ("url", "link", "video", "link_title"):
        label, _, target = span[2].partition("\ue202")
        return f"[{label}]({target})" if re.fullmatch(r"https?://[^\s\ue202]+", target) else label
    if not span[1].endswith(("entity", "product")):
        return ""
    try:
        return as_text(as_list(parse_json(span[2]))[1])
    except (AlembicError, IndexError):
        return ""


FORMAT = HistoryFormat("chatgpt", "ChatGPT", recognises, read, rank=30)
