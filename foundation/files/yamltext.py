"""YAML from strangers: bounded in depth, and with no aliases, which can expand without limit."""

from typing import Any

import yaml

from foundation.core.errors import Invalid
from foundation.core.text import quoted, shorten

MAX_DEPTH = 32


def parse_yaml(text: str, *, typed: bool = True) -> Any:
    """With `typed` off every scalar stays text, so that `404` and `1.10` survive."""
    try:
        _check_structure(text)
        return yaml.load(text, _Typed if typed else yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"Not valid YAML{place}: {shorten(str(error.problem), 120)}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets built-in errors out for a value that doesn't fit its tag, such as `!!bool x`.
        raise Invalid(f"Not valid YAML: {shorten(str(error), 120)}.") from None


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
