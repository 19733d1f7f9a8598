"""Requests and messages as the database keeps them, whichever provider they go to.

The form is that of the Messages API, because stores have held it from the first release.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from foundation.gateway.messages import Reply, Request, Said
from foundation.gateway.provider import find_provider
from foundation.gateway.providers.anthropic import PROVIDER, decode_blocks, encode_content, encode_request

logger = logging.getLogger(__name__)

dump_blocks, load_blocks, dump_request = encode_content, decode_blocks, encode_request


def load_request(stored: Mapping[str, Any]) -> Request:
    """Load a run's stored request, which has no tools."""
    messages = [Said(one["role"], _load_content(one["content"])) for one in stored["messages"]]
    effort = stored.get("output_config", {}).get("effort")
    return Request(
        stored["model"], stored["max_tokens"], _load_content(stored["system"]), messages, effort=effort
    )


def _load_content(content: str | Sequence[Mapping[str, Any]]) -> Any:
    return content if isinstance(content, str) else load_blocks(content)


def dump_edited(reply: Reply) -> dict[str, Any]:
    """What stands in the ledger for a reply that an erasure has been through."""
    return {"content": dump_blocks(reply.blocks), "stop_reason": reply.stop_reason, "erased": True}


def load_reply(model: str, stored: Mapping[str, Any]) -> Reply:
    """Decode a stored reply.

    The ledger keeps a reply as its provider gave it. One that can't be read was paid for all the same.
    """
    try:
        reply = (PROVIDER if "erased" in stored else find_provider(model)[0]).decode(stored)
    except Exception:
        logger.exception("A reply from %s can't be read", model)
        return Reply([], "unreadable")
    return reply if reply.usage and reply.usage.is_plausible else replace(reply, usage=None)
