"""OpenAI and the servers that speak like it, through the Responses API or chat completions."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from alembic_client.errors import Conflict
from foundation.gateway.connection import Connection
from foundation.gateway.failures import MaybeBilled, NotBilled, classify_break, classify_status
from foundation.gateway.messages import EFFORTS, Reply, Request
from foundation.gateway.provider import Json, OnText, Provider, Served, read_secret
from foundation.gateway.providers import _chat, _responses
from foundation.gateway.providers._compatible import can_reason, read_version

DEFAULT_URL = "https://api.openai.com/v1"
CHOICE = "ALEMBIC_OPENAI_API"
_ONLY_RESPONSES = re.compile(r"-pro\b|codex|deep-research")
_ONLY_CHAT = re.compile(r"-(search|audio)\b")
# Codes that mean, before any output, that the request was turned away.
_TURNED_AWAY = re.compile(r"invalid_|context_length_exceeded|insufficient_quota|_policy|_mismatch")
_BUSY = re.compile(r"429|503|overloaded|rate_limit|slow_down")


class OpenAi(Provider):
    prefix, label, sdk, max_tools = "openai:", "OpenAI-compatible", "openai", 128

    @property
    def catalogue(self) -> str:  # type: ignore[override]
        return "openrouter" if _host() == "openrouter.ai" else "openai"

    def check_setup(self) -> None:
        if not read_secret("OPENAI_API_KEY") and _base_url() == DEFAULT_URL:
            raise Conflict(
                "An `openai:` model needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own. "
                "Set one and start again."
            )
        if _read_choice() not in ("", "responses", "chat"):
            raise Conflict(f"{CHOICE} must be `responses` or `chat`, or else not be set.")

    def encode(self, request: Request) -> dict[str, Any]:
        body = (
            _responses.encode(request) if _uses_responses(request.model) else _chat.encode(request, _host())
        )
        return {name: value for name, value in body.items() if value is not None}

    def send(self, request: Request, on_text: OnText, line: Connection) -> Json:
        reply: dict[str, Any] = {}
        body, is_response = self.encode(request), _uses_responses(request.model)
        if body.get("reasoning_effort") == "none" and "-astra" in request.model.lower():  # It always reasons.
            raise NotBilled(f"{request.model} takes tools only through the Responses API. Unset {CHOICE}.")
        add = _responses.add_event if is_response else _chat.add_chunk
        advice = f" If the server has no Responses API, set {CHOICE}=chat" if is_response else ""
        try:
            with (
                _client(line, reply, advice) as client,
                (client.responses if is_response else client.chat.completions).create(**body) as stream,
            ):
                for event in stream:
                    on_text(add(reply, event.to_dict(warnings=False)))
        except MaybeBilled:
            if "finish_reason" not in reply:  # Otherwise only the usage is lost, which comes last.
                raise
        if reply.get("finish_reason") in (None, "error"):
            raise MaybeBilled("The provider's reply ended before it was complete.")
        return reply

    def decode(self, reply: Json) -> Reply:
        return _responses.decode(reply) if "output" in reply else _chat.decode(reply)

    def list_models(self) -> list[Served]:
        with _client(Connection(), {}) as client:
            models = [model.to_dict(warnings=False) for model in client.models.list().data]
        # Each server has its own word for the window: vLLM, OpenRouter and llama.cpp, in this order.
        return [
            Served(
                one["id"],
                one.get("max_model_len") or one.get("context_length") or (one.get("meta") or {}).get("n_ctx"),
                (one.get("top_provider") or {}).get("max_completion_tokens"),
            )
            for one in models
        ]

    def find_efforts(self, model: str) -> tuple[str, ...] | None:
        if not (version := read_version(model)):
            return None
        if not can_reason(model) or "-pro" in model.lower():
            return ()
        if version >= (6, 0) and _uses_responses(model):
            return EFFORTS
        return ("low", "medium", "high", "xhigh") if version >= (5, 2) else ("low", "medium", "high")

    def may_cut(self, model: str) -> bool:
        return not read_version(model)


PROVIDER = OpenAi()


def _base_url() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip() or DEFAULT_URL


def _host() -> str:
    try:
        return urlsplit(_base_url()).hostname or ""
    except ValueError:  # Sending says so.
        return ""


def _read_choice() -> str:
    return os.environ.get(CHOICE, "").strip().lower()


def _uses_responses(model: str) -> bool:
    """Choose the API without asking the server, so that the dry run is the request.

    A gateway may have only chat completions, so there only the models that need more get the Responses API.
    """
    if choice := _read_choice():
        return choice == "responses"
    version, name = read_version(model), model.lower()
    if _ONLY_CHAT.search(name):
        return False
    if f".{_host()}".endswith(".api.openai.com"):
        return True
    return version is not None and (version >= (5, 4) or bool(_ONLY_RESPONSES.search(name)))


@contextmanager
def _client(line: Connection, reply: Json, advice: str = "") -> Iterator[Any]:
    """Open the SDK's client, and sort its errors. `advice` is for a server that lacks the path."""
    import openai

    key = read_secret("OPENAI_API_KEY")
    try:
        with line.open_client() as http:
            yield openai.OpenAI(
                api_key=key or "unused",
                base_url=_base_url(),
                http_client=http,
                timeout=http.timeout,
                max_retries=0,
            )
    except openai.APIConnectionError as error:
        raise classify_break(error, "OPENAI_BASE_URL") from None
    except (openai.APIError, _responses.StreamError) as error:
        # A failure after the stream has begun is an event, with no status of its own.
        status, headers = (
            (error.status_code, error.response.headers)
            if isinstance(error, openai.APIStatusError)
            else (200, {})
        )
        body = error.body if isinstance(error, openai.APIError) else error.args[0]
        body = body if isinstance(body, dict) else {"message": body or ""}
        said, code = str(body.get("message", "")), f"{body.get('code')} {body.get('type')}"
        failed_before_replying = status == 200 and not reply
        is_busy = status == 503 or (failed_before_replying and bool(_BUSY.search(code)))
        if failed_before_replying and _TURNED_AWAY.search(code):
            status = 400
        if advice and status in (404, 405, 501) and _base_url() != DEFAULT_URL:
            status, said = 404, f"{said[:200].rstrip('.')}.{advice}"
        raise classify_status(
            status,
            said.replace(key, "[the key]") if key else said,
            headers,
            code=code,
            is_busy=is_busy,
            credentials="OPENAI_API_KEY",
        ) from None
    except NotBilled:
        raise
    except Exception as error:
        raise (error if line.was_used else NotBilled("OPENAI_BASE_URL is not a usable URL.")) from None
