"""An employee's file: its shape, and what makes it valid."""

import re
from collections.abc import Hashable
from datetime import UTC, datetime
from functools import cache
from operator import not_
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic.alias_generators import to_camel

from alembic_client.errors import Invalid
from alembic_client.names import check_name
from alembic_client.projects import check_project
from alembic_client.text import quoted, suggest
from foundation.core.validation import Dollars, Filled, ModelName, Strict, Text
from foundation.gateway.messages import DEFAULT_OUTPUT_TOKENS, Effort
from memory.core.records import Store, parse_store

T = TypeVar("T", bound=Hashable)
MAX_GOAL_CHARACTERS = 100_000
DEFAULT_MEMORY_TOKENS = 2000

_SECRET_KEY = re.compile(r"(secret|password|passwd|token|api[-_]?key|private[-_]?key|authorization)$", re.I)
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def _distinct(values: list[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _name(field: str) -> AfterValidator:
    def check(name: str) -> str:
        try:
            return check_name(name, field=field)
        except Invalid as error:
            raise ValueError(error) from None

    return AfterValidator(check)


def _store(name: object) -> Store:
    try:
        return parse_store(str(name))
    except Invalid as error:
        raise ValueError(error) from None


def _project(name: str) -> str:
    try:
        return check_project(name)
    except Invalid as error:
        raise ValueError(error) from None


def _number_as_text(value: object) -> object:
    """Turn a number into text, since YAML reads the skill name `404` as a number."""
    return str(value) if type(value) is int else value


def _lower(word: object) -> object:
    return (word.strip().lower() or None) if isinstance(word, str) else word


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones() - {"localtime"}}


class _Part(Strict):
    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: object) -> object:
        """Drop the keys that are null, as a YAML key with nothing after it is."""
        if not isinstance(data, dict):
            return data
        keys = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in data.items() if value is not None or key not in keys}


class ModelPreferences(_Part):
    primary: ModelName | None = None
    fallback: ModelName | None = None
    effort: Annotated[Effort | None, BeforeValidator(_lower)] = None

    @field_validator("primary", "fallback", mode="before")
    @classmethod
    def _blank_means_none(cls, name: object) -> object:
        return (name.strip() or None) if isinstance(name, str) else name


class Soul(_Part):
    name: Annotated[Text, Field(max_length=200)] = ""
    identity: Annotated[Filled, Field(max_length=200_000)]
    model_preferences: ModelPreferences = Field(default_factory=ModelPreferences)


class MemoryBinding(_Part):
    stores: Annotated[list[Annotated[Store, BeforeValidator(_store)]], AfterValidator(_distinct)] = []
    agents: Annotated[
        list[Annotated[Text, _name("agent")]], Field(max_length=50), AfterValidator(_distinct)
    ] = []
    include_pending: bool = False
    projects: Annotated[list[Annotated[Text, AfterValidator(_project)]], Field(max_length=200)] | None = None


class Limits(_Part):
    max_output_tokens: Annotated[int, Field(ge=1, le=128_000, strict=True)] = DEFAULT_OUTPUT_TOKENS
    memory_tokens: Annotated[int, Field(ge=100, le=50_000, strict=True)] = DEFAULT_MEMORY_TOKENS
    compact_at_tokens: Annotated[int, Field(ge=1000, le=10_000_000, strict=True)] | None = None
    monthly_budget_usd: Dollars | None = None


class Connector(_Part):
    """A connector that an employee's file names.

    It gives tools only if an admin has registered one of its name. `config` starts nothing.
    """

    name: Annotated[Filled, Field(max_length=100)]
    type: Annotated[Text, Field(max_length=100)] | None = None
    description: Annotated[Text, Field(max_length=2000)] | None = None
    config: dict[Text, Text | int | bool | list[Text]] | None = None
    tools: Annotated[list[Text], Field(max_length=200)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: object) -> object:
        if isinstance(data, dict) and "name" not in data and "type" in data:
            return {**data, "name": data["type"]}
        return {"name": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        if key := next(filter(_SECRET_KEY.search, self.config or ()), None):
            raise ValueError(
                f"{quoted(key)} looks like a secret, and everyone who signs in can read this. Remove it"
            )
        return self


class ScheduleDeclaration(_Part):
    cron: Annotated[Text, Field(max_length=200)]
    timezone: Text = "UTC"
    goal: Annotated[Filled, Field(max_length=MAX_GOAL_CHARACTERS)]
    online: bool = False
    tools: bool = Field(False, exclude_if=not_)
    max_steps: Annotated[int, Field(ge=2, le=50, strict=True)] | None = None
    max_usd: Dollars | None = None
    deliver: Annotated[Text, Field(max_length=64)] = Field("", exclude_if=not_)

    @model_validator(mode="after")
    def _ceilings_go_with_tools(self) -> Self:
        if not self.tools and (self.max_steps, self.max_usd) != (None, None):
            raise ValueError(
                "maxSteps and maxUsd are for a schedule with tools. Without tools it is one step"
            )
        return self

    @field_validator("cron")
    @classmethod
    def _five_fields_that_fire(cls, cron: str) -> str:
        fields = _CRON_WORDS.get(cron.strip().lower(), cron).split()
        reason = "It needs five fields: minute, hour, day, month and weekday"
        try:
            if len(fields) == 5 and next(CronSim(" ".join(fields), datetime(2024, 1, 1, tzinfo=UTC))):
                return " ".join(fields)
        except (CronSimError, StopIteration, ValueError) as error:
            reason = str(error) or "It would never fire"
            if "day-of-week" in reason:
                reason += ". Weekdays are 0 to 7 or SUN to SAT, and a range must rise: FRI-SUN is 5-7"
        raise ValueError(f"{quoted(cron)} is not a usable cron expression. {reason}")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if known := _zones().get(zone.strip().lower()):
            return known
        advice = suggest(zone, _zones().values()) or " Use a name such as Europe/Lisbon"
        raise ValueError(f"Unknown time zone {quoted(zone)}.{advice}")


SkillName = Annotated[Filled, BeforeValidator(_number_as_text)]


class Definition(_Part):
    id: Annotated[Text, BeforeValidator(_number_as_text), _name("id")]
    soul: Soul
    skills: Annotated[list[SkillName], Field(max_length=500), AfterValidator(_distinct)] = []
    memory: MemoryBinding = Field(default_factory=MemoryBinding)
    limits: Limits = Field(default_factory=Limits)
    connectors: Annotated[list[Connector], Field(max_length=50)] = []
    schedule: Annotated[list[ScheduleDeclaration], Field(max_length=50)] = []

    @model_validator(mode="after")
    def _own_memory_by_default(self) -> Self:
        if "agents" not in self.memory.model_fields_set:
            self.memory.agents = [self.id]
        return self

    def to_json(self) -> dict[str, Any]:
        """Return the file with every default written out, so that new defaults change no stored employee."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
