"""The Messages API. Its SDK takes seconds to import, so only sending does."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from decimal import Decimal
from itertools import islice
from typing import Any

from alembic_client.errors import Conflict
from alembic_client.text import quoted
from foundation.gateway.connection import Connection
from foundation.gateway.failures import MaybeBilled, NotBilled, classify_break, classify_status
from foundation.gateway.messages import (
    EFFORTS,
    Block,
    Reply,
    Request,
    Stop,
    TextBlock,
    Thinking,
    ToolCall,
    ToolOutput,
    Usage,
)
from foundation.gateway.provider import Json, OnText, Provider, Served, read_secret

DEFAULT_URL = "https://api.anthropic.com"
REGIONAL = Decimal("1.1")
_GENERATION = re.compile(r"claude-([a-z]+)-(\d)(?:[-.](\d)(?!\d))?")
_BUSY = ("overloaded_error", "rate_limit_error", "throttlingexception", "serviceunavailableexception")
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


class MessagesApi(Provider):
    prefix, label, catalogue, sdk = "", "Anthropic", "anthropic", "anthropic"
    credentials, address = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    busy_statuses: tuple[int, ...] = ()

    def check_setup(self) -> None:
        if not (read_secret("ANTHROPIC_API_KEY") or read_secret("ANTHROPIC_AUTH_TOKEN")):
            raise Conflict(
                "There is no API key, so nothing can run online. Set ANTHROPIC_API_KEY and start again."
            )

    def check_name(self, model: str) -> None:
        if not (self.prefix or "claude" in model.lower() or os.environ.get(self.address, "").strip()):
            raise Conflict(
                f"{quoted(model)} would go to Anthropic, which has no such model. "
                "For OpenAI, Ollama or another server of chat completions, start its name with `openai:`."
            )

    def connect(self, **options: Any) -> Any:
        """Build the SDK's client.

        Both credentials and address are given, or the SDK would look for profiles on disk.
        """
        import anthropic

        key = read_secret("ANTHROPIC_API_KEY")
        secret: dict[str, Any] = (
            {"api_key": key} if key else {"auth_token": read_secret("ANTHROPIC_AUTH_TOKEN")}
        )
        return anthropic.Anthropic(
            base_url=os.environ.get(self.address, "").strip() or DEFAULT_URL, **secret, **options
        )

    def encode(self, request: Request) -> dict[str, Any]:
        return encode_request(request)

    def send(self, request: Request, on_text: OnText, line: Connection) -> Json:
        options = {name: value for name, value in self.encode(request).items() if name != "stream"}
        if version := options.pop("anthropic_version", None):
            options["extra_body"] = {"anthropic_version": version}
        events: set[str] = set()
        with (
            self._client(line, events) as client,
            client.messages.stream(**options | {"model": request.model}) as stream,
        ):
            for event in stream:
                events.add(event.type)
                on_text(event.text if event.type == "text" else "")
            # A stream that closes early raises nothing.
            if "message_delta" not in events or stream.current_message_snapshot.stop_reason is None:
                raise MaybeBilled("The provider's reply ended before it was complete.")
            reply: Json = stream.current_message_snapshot.to_dict(mode="json", warnings=False)
            return reply

    def decode(self, reply: Json) -> Reply:
        blocks, details = decode_blocks(reply["content"]), reply.get("stop_details") or {}
        category, place = details.get("category"), (reply.get("usage") or {}).get("inference_geo")
        is_unanswered = reply["stop_reason"] == Stop.REFUSED and all(
            block == TextBlock("") for block in blocks
        )
        return Reply(
            blocks,
            str(reply["stop_reason"]),
            _decode_usage(reply),
            detail=" ".join(
                filter(None, [details.get("explanation"), category and f"Its category is {category}."])
            ),
            price_factor=Decimal(1)
            if self.prefix or place in (None, "", "global", "not_available")
            else REGIONAL,
            billed_usd=Decimal(0) if is_unanswered and category not in _BILLED_REFUSALS else None,
        )

    def list_models(self) -> list[Served]:
        with self._client(Connection(), set()) as client:
            return [
                _served(model.to_dict(warnings=False))
                for model in islice(client.models.list(limit=1000), 5000)
            ]

    def find_efforts(self, model: str) -> tuple[str, ...] | None:
        line, generation = read_generation(model)
        if not line:
            return () if "claude" in model.lower() else None
        if generation >= (4, 7):
            return EFFORTS
        return ("low", "medium", "high") if generation >= ((4, 5) if line == "opus" else (4, 6)) else ()

    def may_cut(self, model: str) -> bool:
        return "claude" not in model.lower()

    def find_factors(self, model: str) -> tuple[Decimal, Decimal]:
        """Return the usual and the highest multiplier of the list price.

        A workspace may keep all of its inference in one region, and only the reply says so.
        """
        return Decimal(1), REGIONAL if read_generation(model)[1] >= (4, 6) else Decimal(1)

    @contextmanager
    def _client(self, line: Connection, events: set[str]) -> Iterator[Any]:
        import anthropic

        try:
            with line.open_client() as http:
                client = self.connect(http_client=http, timeout=http.timeout, max_retries=0)
                yield client
        except anthropic.APIStatusError as error:
            body: Any = error.body[0] if isinstance(error.body, list) and error.body else error.body
            body = body.get("error", body) if isinstance(body, dict) else None
            body = body if isinstance(body, dict) else {}
            said = str(body.get("message", ""))
            for secret in filter(None, (getattr(client, name, None) for name in ("api_key", "auth_token"))):
                said = said.replace(secret, "[the key]")
            # The stream's status is 200 from the start, but no work has begun before its first event.
            is_busy = error.status_code == 200 and not events and str(body.get("type")).lower() in _BUSY
            raise classify_status(
                error.status_code,
                said,
                error.response.headers,
                code=error.error_code or "",
                is_busy=is_busy or error.status_code in self.busy_statuses,
                credentials=self.credentials,
            ) from None
        except anthropic.APIConnectionError as error:
            raise (classify_break(error, self.address) if line.was_used else self._unusable(error)) from None
        except NotBilled:
            raise
        except Exception as error:
            raise (error if line.was_used else self._unusable(error)) from None

    def _unusable(self, error: Exception) -> NotBilled:
        """Return the error for a request that couldn't be made.

        It leaves out the cause's own words, which may quote a credential.
        """
        kind = type(error.__cause__ or error).__name__
        return NotBilled(f"No request could be made ({kind}). Check {self.credentials} and {self.address}.")


PROVIDER = MessagesApi()


def read_generation(model: str) -> tuple[str, tuple[int, int]]:
    """Return a model's line and version. Such as `("sonnet", (5, 5))`, also from a cloud's name for it."""
    found = _GENERATION.search(model.lower())
    return (found[1], (int(found[2]), int(found[3] or 0))) if found else ("", (0, 0))


def _served(model: Json) -> Served:
    effort = (model.get("capabilities") or {}).get("effort")
    efforts = (
        None if effort is None else [level for level in EFFORTS if (effort.get(level) or {}).get("supported")]
    )
    is_active = model.get("lifecycle", "active") == "active"
    window = model.get("max_input_tokens") or (model.get("meta") or {}).get(
        "n_ctx"
    )  # The latter is llama.cpp's.
    return Served(model["id"], window, model.get("max_tokens"), efforts, is_active)


def encode_request(request: Request) -> dict[str, Any]:
    output: dict[str, Any] = {"effort": request.effort} if request.effort else {}
    if request.reply_schema:
        output["format"] = {"type": "json_schema", "schema": request.reply_schema}
    body = {
        "model": request.model,
        "max_tokens": request.max_tokens,
        "system": encode_content(request.system),
        "tools": [asdict(tool) for tool in request.tools] or None,
        "messages": [{"role": one.role, "content": encode_content(one.content)} for one in request.messages],
        "output_config": output or None,
        "stream": True,
        "tool_choice": None if request.may_call_tools else {"type": "none"},
    }
    return {name: value for name, value in body.items() if value is not None}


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
    """Decode a reply's content, leaving out any block of an unknown type."""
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
