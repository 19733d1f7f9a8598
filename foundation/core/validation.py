"""Field types that every app shares, and pydantic's errors as sentences."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
)

from alembic_client.errors import Invalid
from alembic_client.text import clean, quoted
from alembic_client.times import parse_time
from foundation.core.money import MAX_USD, PLACES, format_usd

M = TypeVar("M", bound=BaseModel)
_MODEL = re.compile(r"[^\s\x00-\x1f\x7f-\x9f]{1,200}")


def _clean(value: object) -> object:
    return clean(value) if isinstance(value, str) else value


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _time(value: object) -> datetime:
    if isinstance(value, str):
        try:
            return parse_time(value)
        except (ValueError, OverflowError):
            pass
    raise ValueError(f"{quoted(value)} is not an ISO 8601 time such as 2026-03-02T10:00:00Z")


def _model(name: str) -> str:
    if not _MODEL.fullmatch(name):
        raise ValueError(f"{quoted(name)} is not a model name")
    return name


Text = Annotated[str, BeforeValidator(_clean)]
Filled = Annotated[Text, AfterValidator(_filled)]
Time = Annotated[datetime, BeforeValidator(_time)]
ModelName = Annotated[Text, AfterValidator(_model)]
Dollars = Annotated[Decimal, Field(ge=0, le=MAX_USD, decimal_places=PLACES), PlainSerializer(format_usd)]


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt one is never silently ignored."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


def validate(shape: type[M], data: object) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        errors = error.errors()
    # The message names keys, as a file or a request has them. Beside a form's fields they would only confuse.
    refusal = Invalid(describe(errors), field=_place(errors[0]))
    refusal.reasons = {_place(one): _sentence({**one, "loc": ()}) for one in errors}
    raise refusal


class _Choice(Strict):
    model: ModelName


def check_model(name: str) -> str:
    return validate(_Choice, {"model": name.strip()}).model


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    sentences = [_sentence(error) for error in errors]
    more = f" And {len(sentences) - 5} more." if len(sentences) > 5 else ""
    return " ".join(sentences[:5]) + more


def _place(error: Mapping[str, Any]) -> str:
    return ".".join(str(part) for part in error["loc"])


def _sentence(error: Mapping[str, Any]) -> str:
    place = quoted(_place(error)) if error["loc"] else "The value"
    match error["type"]:
        case "extra_forbidden":
            return f"Unknown key {place}."
        case "missing":
            return f"{place} is required."
        case "model_type" | "dict_type" | "model_attributes_type":
            return f"{place} must be an object with keys."
    message = str(error["msg"]).removeprefix("Value error, ").rstrip(".")
    if message.startswith("Input should"):
        return f"{place} {message.removeprefix('Input ')}."
    sentence = message if message.endswith("?") else f"{message}."
    return f"{place}: {sentence}" if error["loc"] else re.sub("^(?=must )", "It ", sentence)


def check_url(url: str) -> str:
    """Check a URL, and return its host and port. The rest may be a credential, so no error repeats it."""
    try:
        parts = urlsplit(url)
        is_plain = url.isprintable() and " " not in url and len(url) <= 2000
        is_web_address = parts.scheme in ("http", "https") and bool(parts.hostname)
        if is_plain and is_web_address and parts.port != 0:
            return parts.netloc.rpartition("@")[2][:200]
    except ValueError:
        pass
    raise Invalid("The address must be a whole http:// or https:// URL.", field="url")
