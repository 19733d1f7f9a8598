"""YAML from strangers: bounded in depth, and with no aliases, which can expand without limit."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from alembic_client.errors import Invalid
from alembic_client.text import ODD_SPACES, describe_space, quoted, shorten

MAX_DEPTH = 32
# The start of a line: its indent, its dashes, and its key with the space on either side of the colon.
_LAYOUT = re.compile(
    rf"^[ {ODD_SPACES}]*+(?:-[ {ODD_SPACES}]++)*+(?:[\"']?[\w.-]++[\"']?[ {ODD_SPACES}]*+:[{ODD_SPACES}]*+)?",
    re.MULTILINE,
)
_ODD_SPACE = re.compile(f"[{ODD_SPACES}]")


def parse_yaml(text: str, *, typed: bool = True) -> Any:
    """Parse YAML. With `typed` off every scalar stays text, so that `404` and `1.10` survive."""
    if text.lstrip().startswith("<!--"):
        raise Invalid(
            "Not valid YAML: it starts with an HTML comment. Start each line of a comment with `#`."
        )
    if places := _find_odd_spaces(text):
        line = text.count("\n", 0, places[0]) + 1
        raise Invalid(f"Not valid YAML at line {line}: {describe_space(text[places[0]])}")
    try:
        _check_structure(text)
        return yaml.load(text, _Typed if typed else yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"Not valid YAML{place}: {shorten(str(error.problem), 120)}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets built-in errors out for a value that doesn't fit its tag, such as `!!bool x`.
        raise Invalid(f"Not valid YAML: {shorten(str(error), 120)}.") from None


def mend_spaces(text: str) -> str:
    """Return the text with an ordinary space for each that `parse_yaml` would refuse."""
    return _with_spaces(text, _find_odd_spaces(text))


def _find_odd_spaces(text: str) -> list[int]:
    """Find the odd spaces that stand where YAML needs an ordinary one. In a value they are text."""
    if not _ODD_SPACE.search(text):
        return []
    places = [
        odd.start() for line in _LAYOUT.finditer(text) for odd in _ODD_SPACE.finditer(text, *line.span())
    ]
    if not places:
        return []
    mended = _with_spaces(text, places)
    if _outline(mended) in (None, _outline(text)):
        return []
    in_values = set(places).intersection(_find_values(mended))
    return [at for at in places if at not in in_values] or places


def _find_values(text: str) -> Iterator[int]:
    """Find the place of each character of a quoted value or a block, but for its lines' indents."""
    for token in yaml.scan(text, yaml.BaseLoader):
        if isinstance(token, yaml.ScalarToken) and token.style:
            start, end = token.start_mark.index, token.end_mark.index
            for line in re.compile(r"\S[^\n]*").finditer(text, start, end):
                yield from range(*line.span())


def _outline(text: str) -> list[tuple[type, bool]] | None:
    """Return the text's structure and which plain scalars have an odd space at an edge, or None if invalid."""
    try:
        _check_structure(text)
        return [(type(event), _has_odd_edge(event)) for event in yaml.parse(text, yaml.BaseLoader)]
    except (yaml.YAMLError, Invalid):
        return None


def _has_odd_edge(event: yaml.Event) -> bool:
    return (
        isinstance(event, yaml.ScalarEvent)
        and not event.style
        and event.value != event.value.strip(ODD_SPACES)
    )


def _with_spaces(text: str, places: list[int]) -> str:
    characters = list(text)
    for place in places:
        characters[place] = " "
    return "".join(characters)


def dump_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=100)


def _check_structure(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.AliasEvent):
            raise Invalid(f"The YAML alias {quoted(f'*{event.anchor}')} is not allowed. Write the value out.")
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Invalid(f"The YAML is nested more than {MAX_DEPTH} levels deep.")


class _Typed(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise Invalid(f"The key {quoted(key.value)} is given twice.")
            seen.add(key.value)
        return mapping


class _Readable(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        if any(separator in value for separator in "\x85\u2028\u2029"):
            style = '"'  # YAML reads these as line breaks unless they are escaped.
        elif "\n" in value:
            style = "|"
        return super().represent_scalar(tag, value, style)
