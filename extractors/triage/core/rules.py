"""The rules' file format, and the built-in rules merged with a team's."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from alembic_client.errors import Invalid, TooLarge
from alembic_client.files.decoding import decode
from alembic_client.files.yamltext import parse_yaml
from alembic_client.text import quoted, suggest
from extractors.triage.core.passages import Place
from extractors.triage.core.phrases import Phrases, spell_out
from extractors.triage.core.words import WORD, fold
from foundation.core.validation import Filled, Strict, validate

MAX_RULES_BYTES = 256 * 2**10
Kind = Literal["bug", "feature", "question"]
Priority = Literal["critical", "high", "normal", "low"]
Detail = Literal["steps", "version", "expected"]


def _checked(phrase: str) -> str:
    spell_out(phrase)
    return phrase


Phrase = Annotated[str, Field(max_length=500), AfterValidator(_checked)]
Weight = Annotated[float, Field(ge=-100, le=100)]


class Rule(Strict):
    type: Kind | None = None
    priority: Priority | None = None
    label: Annotated[Filled, Field(max_length=50)] | None = None
    gives: Detail | None = None
    phrases: list[Phrase] = Field(min_length=1)
    weights: dict[Place, Weight] = Field({"title": 3, "body": 2, "declared": 3}, min_length=1)
    hint: bool = False
    """Too weak to settle a type alone."""

    @model_validator(mode="after")
    def _concludes_one_thing(self) -> Self:
        if sum(map(bool, (self.type, self.priority, self.label, self.gives))) != 1:
            raise ValueError("needs exactly one of type, priority, label and gives")
        return self


class RulesFile(Strict):
    rules: dict[str, Rule] = {}
    disable: list[str] = []
    boilerplate: list[Phrase] = []


class Rules:
    def __init__(self, rules: dict[str, Rule], boilerplate: Sequence[str]) -> None:
        self.by_name = rules
        self.phrases = Phrases[str]()
        self._boilerplate = Phrases[bool]()
        for name, rule in rules.items():
            for phrase in rule.phrases:
                self.phrases.add(phrase, name)
        for phrase in boilerplate:
            self._boilerplate.add(phrase, True)

    def is_boilerplate(self, line: str) -> bool:
        """Return whether a line is a template's boilerplate.

        Only a line's opening is read, so that a long paragraph isn't lost to words deep inside it.
        """
        return any(self._boilerplate.find([fold(word) for word in WORD.findall(line, 0, 120)]))


@lru_cache(maxsize=4)
def load_rules(*extensions: tuple[str, bytes]) -> Rules:
    """Load the built-in rules, and then the extensions.

    Each extension is a file's name and content. A rule replaces an earlier one of the same name.
    """
    rules: dict[str, Rule] = {}
    boilerplate: list[str] = []
    built_in = files(__package__).joinpath("rules.yaml")
    for source, data in ((built_in.name, built_in.read_bytes()), *extensions):
        try:
            file = _parse(data)
            rules |= file.rules
            for name in dict.fromkeys(file.disable):
                if not rules.pop(name, None):
                    raise Invalid(f"There is no rule {quoted(name)} to disable.{suggest(name, rules)}")
        except Invalid as error:
            raise Invalid(f"The rules in {source} can't be used. {error}") from None
        boilerplate += file.boilerplate
    return Rules(rules, boilerplate)


def _parse(data: bytes) -> RulesFile:
    if len(data) > MAX_RULES_BYTES:
        raise TooLarge(f"The file is larger than {MAX_RULES_BYTES // 2**10} KB.")
    text = decode(data)
    parse_yaml(text)  # Only the typed reading refuses a key that is given twice.
    return validate(RulesFile, parse_yaml(text, typed=False) or {})  # Untyped, `404` and `no` stay phrases.
