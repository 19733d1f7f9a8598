"""The Messages API. Its SDK takes seconds to import, so only sending does."""

import os
import re
import ssl
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from foundation.core.errors import Conflict
from foundation.core.text import clean, shorten
from foundation.gateway.messages import (
    Block,
    Reply,
    Request,
    TextBlock,
    Thinking,
    ToolCall,
    ToolOutput,
    Usage,
)
from foundation.gateway.provider import Line, MaybeBilled, NotBilled, Provider

if TYPE_CHECKING:
    import anthropic

Json = Mapping[str, Any]

DEFAULT_URL = "https://api.anthropic.com"
_TOO_LONG = re.compile(r"(prompt|request|input) (is )?too (long|large)|exceed.{0,40}context", re.IGNORECASE)


class MessagesApi(Provider):
    prefix, sdk = "", "anthropic"

    def require_key(self) -> str:
        key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        if not key:
            raise Conflict(
                "There is no API key, so nothing can run online. Set ANTHROPIC_API_KEY and start again."
            )
        if not (key.isascii() and key.isprintable()):
            raise Conflict("ANTHROPIC_API_KEY holds characters that no key has. Copy it again.")
        return key

    def encode(self, request: Request) -> dict[str, Any]:
        schema = request.reply_schema
        body = {
            "model": request.model,
            "max_tokens": request.max_tokens,
            "system": encode_content(request.system),
            "tools": [asdict(tool) for tool in request.tools] or None,
            "messages": [
                {"role": one.role, "content": encode_content(one.content)} for one in request.messages
            ],
            "output_config": schema and {"format": {"type": "json_schema", "schema": schema}},
            "stream": True,
            "tool_choice": None if request.may_call_tools else {"type": "none"},
        }
        return {name: value for name, value in body.items() if value is not None}

    def send(self, body: Json, *, key: str, on_text: Callable[[str], None], line: Line) -> Json:
        import anthropic
        import httpx2

        options = {name: value for name, value in body.items() if name != "stream"}
        try:
            with closing(line), _client(key, line) as client, client.messages.stream(**options) as stream:
                finished = False
                for event in stream:
                    on_text(event.text if event.type == "text" else "")
                    finished = event.type == "message_delta" or finished
                # A stream that closes early raises nothing.
                if not finished or stream.current_message_snapshot.stop_reason is None:
                    raise MaybeBilled("The provider's reply ended before it was complete.")
                return stream.current_message_snapshot.to_dict(mode="json", warnings=False)
        except anthropic.APIStatusError as error:
            raise _from_status(error, key) from None
        except anthropic.APIConnectionError as error:
            if isinstance(
                error.__cause__,
                (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.UnsupportedProtocol),
            ):
                reason = "The provider could not be reached. Check the network and ANTHROPIC_BASE_URL."
                raise NotBilled(reason, transient=True) from None
            raise MaybeBilled("The connection to the provider timed out or broke.") from None

    def decode(self, reply: Json) -> Reply:
        return Reply(decode_blocks(reply["content"]), str(reply["stop_reason"]), _decode_usage(reply))


PROVIDER = MessagesApi()


def encode_content(content: str | Sequence[Block]) -> Any:
    return content if isinstance(content, str) else list(map(_encode_block, content))


def _encode_block(block: Block) -> dict[str, Any]:
    mark = {"cache_control": {"type": "ephemeral"}} if getattr(block, "is_cached", False) else {}
    match block:
        case TextBlock(text):
            return {"type": "text", "text": text, **mark}
        case ToolOutput(call_id, text, is_error):
            return {
                "type": "tool_result",
                "tool_use_id": call_id,
                "content": text,
                "is_error": is_error,
                **mark,
            }
        case ToolCall():
            return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.input}
        case Thinking(None, signature):
            return {"type": "redacted_thinking", "data": signature}
    return {"type": "thinking", "thinking": block.text, "signature": block.signature}


def decode_blocks(content: Sequence[Json]) -> list[Block]:
    """A block of an unknown type is left out."""
    blocks: list[Block] = []
    for block in content:
        get: Callable[[str], Any] = block.get
        match get("type"):
            case "text":
                blocks.append(TextBlock(get("text") or "", "cache_control" in block))
            case "tool_result":
                blocks.append(ToolOutput(get("tool_use_id"), get("content"), get("is_error")))
            case "tool_use":
                blocks.append(ToolCall(get("id"), get("name"), get("input")))
            case "redacted_thinking":
                blocks.append(Thinking(None, get("data")))
            case "thinking":
                blocks.append(Thinking(get("thinking") or "", get("signature")))
    return blocks


def _decode_usage(message: Json) -> Usage:
    usage = message.get("usage") or {}
    written = usage.get("cache_creation_input_tokens") or 0
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    return Usage(usage.get("input_tokens", -1), usage.get("output_tokens", -1), read, written, for_an_hour)


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than the rest of a call's set-up."""
    import httpx2

    return httpx2.create_ssl_context()


def _client(api_key: str, line: Line) -> "anthropic.Anthropic":
    """A new client each time: on a kept connection that had gone stale, a call would look maybe billed."""
    import anthropic
    import httpx2

    base_url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or DEFAULT_URL
    try:
        http = anthropic.DefaultHttpxClient(verify=_certificates(), event_hooks={"request": [line.follow]})
        return anthropic.Anthropic(
            api_key=api_key,
            base_url=base_url,
            max_retries=0,
            timeout=anthropic.Timeout(300, connect=10),
            http_client=http,
        )
    except (httpx2.InvalidURL, ValueError):
        raise NotBilled("ANTHROPIC_BASE_URL is not a usable URL.") from None
    except OSError as error:
        raise NotBilled(f"The certificates can't be read: {error}. Check SSL_CERT_FILE.") from None


def _from_status(error: "anthropic.APIStatusError", api_key: str) -> Exception:
    status = error.status_code
    body = error.body.get("error") if isinstance(error.body, dict) else None
    said = str(body.get("message", "")) if isinstance(body, dict) else ""
    said = shorten(clean(said).replace(api_key, "[the key]"), 300).rstrip(".")
    detail = f": {said}." if said else "."
    if status in (429, 529):
        after = error.response.headers.get("retry-after", "")
        wait = float(after) if after.isdecimal() else 0
        return NotBilled(f"The provider is busy ({status}){detail}", transient=True, retry_after=wait)
    if 400 <= status < 500 and status != 408:
        advice = " Check ANTHROPIC_API_KEY." if status == 401 else ""
        too_long = status == 413 or bool(_TOO_LONG.search(said))
        return NotBilled(f"The provider refused the request ({status}){detail}{advice}", too_long=too_long)
    when = "during its reply" if status == 200 else f"({status})"
    return MaybeBilled(f"The provider failed {when}{detail}")
