"""Issues from plain text, Markdown, CSV, GitHub's JSON or JSON Lines."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from alembic_client.errors import Invalid, TooLarge
from alembic_client.files.decoding import decode
from alembic_client.files.jsonl import parse_json
from alembic_client.text import clean, unify_line_ends
from extractors.triage.core.tables import Header, find_header, read_rows

MAX_BYTES = 8 * 2**20
MAX_ISSUE_CHARACTERS = 1_000_000
MAX_ISSUES = 10_000
# A title may begin with a bracket too, as "[Bug] ..." and "{name} is not replaced" do.
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]\s*\Z')
_DOCUMENTS = (
    b"%PDF-",
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"{\\rtf",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"\x1f\x8b",
)


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    number: int | None = None


def read_issues(data: bytes, name: str = "") -> Issue | list[Issue]:
    """Return one issue, or a list for CSV, JSON Lines or an array.

    Where the name doesn't give the format, the content does.
    """
    if len(data) > MAX_BYTES:
        raise TooLarge(f"The input is larger than {MAX_BYTES // 2**20} MB. Split it.")
    if data.startswith(_DOCUMENTS):
        raise Invalid("This is a document, an image or an archive. Save the issue as plain text.")
    text = decode(data)
    if not text.strip():
        raise Invalid("The input is empty. Give an issue, with its title on the first line.")
    suffix = PurePath(name).suffix.lower()
    if suffix in (".jsonl", ".ndjson") and not text.lstrip().startswith("["):
        return _read_lines(text)
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        return _read_json(text)
    lines = unify_line_ends(text)
    if suffix in (".csv", ".tsv"):
        return _read_table(lines, find_header(lines, within=20))
    # An issue's text may hold a sample of CSV, so only its first line can make it a table.
    header = find_header(lines.lstrip(), within=1)
    is_wide = header and (len(header.columns) > 1 or header.width > 2)
    if header and is_wide and "\n" in lines.strip():
        return _read_table(lines.lstrip(), header)
    title, _, body = _without_preamble(text).partition("\n")
    return make_issue(title, body)


def make_issue(title: str, body: str, number: int | None = None) -> Issue:
    if len(title) + len(body) > MAX_ISSUE_CHARACTERS:
        raise TooLarge(f"The issue is longer than {MAX_ISSUE_CHARACTERS:,} characters. Shorten its logs.")
    return Issue(clean(title).strip(), unify_line_ends(clean(body)), number)


def _without_preamble(text: str) -> str:
    """Return a text without its opening comments. Templates open with comments, which are no title."""
    return text[re.match(r"(?s)(?:\s*+<!--.*?-->)*+\s*", text).end() :]  # type: ignore[union-attr]


def _read_json(text: str) -> Issue | list[Issue]:
    try:
        value = parse_json(text)
    except Invalid:
        first, _, rest = text.strip().partition("\n")
        is_object_per_line = first.rstrip().endswith("}") or rest.startswith("{")
        if rest and first.startswith("{") and is_object_per_line:
            return _read_lines(text)
        raise
    if not isinstance(value, list):
        return _from_json(value)
    _check_count(len(value))
    issues = []
    for place, item in enumerate(value, 1):
        try:
            issues.append(_from_json(item))
        except Invalid as error:
            raise type(error)(f"Item {place}: {error}") from None
    return issues


def _read_lines(text: str) -> list[Issue]:
    """Read issues from JSON Lines.

    A bad line refuses the file: skipping it would pair each later result with the wrong issue.
    """
    issues = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                issues.append(_from_json(parse_json(line)))
            except Invalid as error:
                raise type(error)(f"Line {number}: {error}") from None
            _check_count(len(issues))
    return issues


def _read_table(text: str, header: Header | None) -> list[Issue]:
    if header is None:
        raise Invalid(
            "This table has no column called Title or Summary. Name its columns in a row above the issues."
        )
    issues = []
    for line, fields in read_rows(text, header):
        try:
            issues.append(_from_json(fields))
        except Invalid as error:
            raise type(error)(f"Line {line}: {error}") from None
        _check_count(len(issues))
    return issues


def _check_count(count: int) -> None:
    if count > MAX_ISSUES:
        raise TooLarge(f"The input holds more than {MAX_ISSUES:,} issues. Split it.")


def _from_json(value: object) -> Issue:
    if isinstance(value, dict) and isinstance(value.get("issue"), dict):  # A webhook's payload.
        value = value["issue"]
    if not isinstance(value, dict) or not {"title", "body"} & value.keys():
        raise Invalid("An issue must be a JSON object with 'title' and 'body'.")
    for key in ("title", "body"):
        if not isinstance(value.get(key), str | None):
            raise Invalid(f"'{key}' must be text or null.")
    number = re.fullmatch(r"#?([0-9]{1,15})(?:\.0)?", str(value.get("number")))  # Spreadsheets write "12.0".
    return make_issue(value.get("title") or "", value.get("body") or "", int(number[1]) if number else None)
