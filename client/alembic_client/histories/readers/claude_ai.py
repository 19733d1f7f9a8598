"""Claude.ai's export. Where it holds branches, the latest is read. Attachments were not typed, and stay out."""

from collections.abc import Iterable, Iterator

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
    text_pieces,
    visible_branch,
)

_ROLES = {"human": "user", "assistant": "assistant"}
# What the flat `text` field has in the place of a tool call.
_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"


def recognises(entry: Entry) -> bool:
    return isinstance(entry.get("chat_messages"), list)


def read(entries: Iterable[Entry]) -> Iterator[History]:
    for conversation in entries:
        listed = map(as_object, as_list(conversation.get("chat_messages")))
        messages = {as_id(message.get("uuid")) or f"#{n}": message for n, message in enumerate(listed)}
        history = History(
            as_id(conversation.get("uuid"))
            or fingerprint(repr((conversation.get("created_at"), *list(messages)[:1]))),
            title=as_text(conversation.get("name")),
            model=as_text(conversation.get("model")),
            started_at=as_time(conversation.get("created_at")),
            messages=len(messages),
        )
        times = {key: as_time(message.get("created_at")) for key, message in messages.items()}
        parents = {key: as_id(message.get("parent_message_uuid")) for key, message in messages.items()}
        is_tree = any(parent in parents for parent in parents.values())
        leaf = as_id(conversation.get("current_leaf_message_uuid"))
        for key in visible_branch(parents, leaf, times.get) if is_tree else messages:
            message = messages[key]
            if role := _ROLES.get(as_text(message.get("sender"))):
                text = join_pieces(text_pieces(message.get("content"), "text"))
                text = text or join_pieces(as_text(message.get("text")).split(_PLACEHOLDER))
                history.add(f"claude-ai:{history.id}:{key}", role, text, times[key])
                _take_calls(history, key, map(as_object, as_list(message.get("content"))))
        yield history


def _take_calls(history: History, message: str, blocks: Iterable[Entry]) -> None:
    """Take a message's tool calls and their results.

    Older exports give a call no id, and its result comes next.
    """
    call = ""
    for number, block in enumerate(blocks):
        if block.get("type") == "tool_use":
            call = as_id(block.get("id")) or f"{message}:{number}"
            given = as_object(block.get("input"))
            history.act(
                call,
                as_text(block.get("name")),
                given.get("title") or given.get("id") if block.get("name") == "artifacts" else given,
            )
        elif block.get("type") == "tool_result" and block.get("is_error"):
            history.fail(
                as_id(block.get("tool_use_id")) or call,
                join_pieces(text_pieces(block.get("content"), "text")),
            )


FORMAT = HistoryFormat("claude-ai", "Claude.ai", recognises, read, rank=40)
