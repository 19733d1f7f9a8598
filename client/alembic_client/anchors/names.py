"""The paths and names in a record's text, and the definitions that such names have in code."""

import re

from alembic_client.cues.code import is_prose, strip_comments

MAX_NAMES = 12
_WORD = re.compile(r"`([^`\s]{3,80})`|(?<![\w/.:@-])(--[a-z][\w-]+|\.?[\w@][\w./@-]*\w)(\()?")
_LOOKS_LIKE_CODE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]_\w|^_\w|^--")
# These look like identifiers, and are the names of things outside any repository.
_PRODUCTS = re.compile(
    r"Git(?:Hub|Lab)|(?:Java|Type)Script|(?:Postgre|My)SQL|SQLite|macOS|iOS|OAuth2?|GraphQL|gRPC"
)
_IS_TEST = re.compile(
    r"(?:^|/)(?:tests?|testdata|spec|__tests__|fixtures|vendor|node_modules)/|[._](?:test|spec)\.|(?:^|/)test_"
)
_KEYWORDS = "def|class|func|fn|function|type|interface|struct|enum|trait|module|const|let|var|val|fun|record"
_DEFINITION = (
    r"^([ \t]*)(?:(?:[\w@()]+ +)*?(?:{keywords})\*? +(?:\([^)\n]*\) *|self\.)?{name}\b"  # def name, func (r T) name
    r"|{name}(?: *:[^=\n]+| +[\w.\[\]*]+)? *=(?!=)"  # NAME = value
    r"|(?!(?:return|if|else|for|while|switch|case|new|await)\b)(?:[\w<>\[\],.*&:?]+ +)*[*&]?{name} *\([^;\n]*[{{,(]$)"
)


def list_mentions(text: str) -> tuple[list[str], list[str]]:
    """The words of a text that may be paths, and those that may be names in code."""
    paths, names = [], []
    for quoted, bare, call in _WORD.findall(text):
        word = (quoted or bare).removesuffix("()").removeprefix("./").rstrip("/")
        if "." in word or "/" in word or word.endswith("file"):
            paths.append(word)
        parts = [word] if "/" in word else word.split(".")
        for part in parts:
            is_marked = bool(quoted or call) and part == parts[-1]
            is_slashed = "/" in part and bool(quoted or re.search(r"[\d_-]", part) or part.count("/") > 1)
            if (is_marked or is_slashed or _LOOKS_LIKE_CODE.search(part)) and len(part) > 3:
                names.append(part)
    distinct = [name for name in dict.fromkeys(names) if not _PRODUCTS.fullmatch(name)]
    return list(dict.fromkeys(paths)), distinct[:MAX_NAMES]


def is_code(path: str) -> bool:
    """Whether a file can show that a name is in use. Prose and tests also name what is long gone."""
    return not (is_prose(path) or _IS_TEST.search(path))


def find_definition(name: str, path: str, text: str) -> list[str] | None:
    """The lines of a name's definitions in a file, without comments or layout, or None if it has none there.

    A definition reaches as far as the lines that are indented beneath it. That holds for formatted code in nearly
    every language, and a parser for each would not fit in the client.
    """
    if name not in text:
        return None
    code = strip_comments(text, path)
    pattern = _DEFINITION.format(keywords=_KEYWORDS, name=re.escape(name))
    lines: list[str] = []
    for found in re.finditer(pattern, code, re.MULTILINE):
        first, *rest = code[found.start() :].split("\n")
        if first.lstrip().startswith(name) and len(found[1].expandtabs(4)) > 4:
            continue  # It is a local variable, or a call.
        lines.append(first)
        for line in filter(str.strip, rest):
            depth = len(line) - len(line.lstrip())
            if depth <= len(found[1]) and not line.lstrip().startswith((")", "]", "{")):
                break
            lines.append(line)
    return tidy_lines(lines) or None


def tidy_lines(lines: list[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if re.search(r"\w", line)]


def split_words(text: str) -> str:
    """A text with its identifiers split into their words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", text)
