"""What the author wrote, apart from the template around it and the code in it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from extractors.triage.core.issues import Issue

Place = Literal["title", "body", "heading", "declared", "code"]

_FENCE = re.compile(r"[\s>]*+(?:(?:[-*+]|\d+[.)])\s++)?(`{3,}+(?=[^`]*+$)|~{3,}+)")
_COMMENT_OR_SPAN = re.compile(r"<!--|`[^`]++`")
_TAG = re.compile(r"</?(?:b|i|p|em|br|strong|details|summary|sub|img|a|div|span|table|t[dhr]|h\d)\b[^<>]*+>")
# Not prose: code spans, addresses, images and command-line flags.
_OPAQUE = re.compile(r"`[^`]++`|https?://\S++|!\[[^\[\]]*+\]|(?<!\S)--\w[\w-]*+")
_CHECKBOX = re.compile(r"(?:(?:[-*+]|\d+[.)])\s*+)?\[([ xX]?)\](?!\()\s*")
_HASHES = re.compile(r"(#{1,6})\s+")
_BOLD = re.compile(r"(?:[-*+]\s++)?(?:\*\*|__)(.{1,600}?)(?:\*\*|__)\s*+(:?)\s*+(.*)")
_FIELD = re.compile(r"(?:[-*+]\s++)?([^:.!?`]{1,60}):(?:\s++|$)(.*)")
_PROMPT = re.compile(r"([^?]{1,150}\?)(?::|\s*+\(?(?=Yes/No))\s*+(.*)")
_KIND = re.compile(r"(?i)\W*(?:issue |request )?(?:type|kind|category|tipo|categoria)(?: (?:of|de) \w+)?\W*")
_BLANK = re.compile(
    r"(?i)[\W_]*+(?:\d[.)]|no response|yes/no|n/?a|none|todo|tbd|unknown|not sure|(?:i )?don'?t know"
    r"|sem resposta|nenhuma?|desconhecid[oa]|não sei)?[\W_]*+"
)
# Pasted without a fence: stack traces, shell sessions and tables of system details.
_LOG = re.compile(r'Traceback \(most|File "|at \S++ ?\(|\$ |>>> |\|')
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")
_BOLD_LEVEL, _FIELD_LEVEL = 7, 8


@dataclass(frozen=True, slots=True)
class Passage:
    place: Place
    text: str

    @property
    def prose(self) -> str:
        """The text with what isn't prose blanked out, so that offsets still point into `text`."""
        return _OPAQUE.sub(lambda found: "_" * len(found[0]), self.text)


def read_passages(issue: Issue, is_boilerplate: Callable[[str], bool]) -> Iterator[Passage]:
    """Yield an issue's title, headings and lines as passages.

    A heading is given only once something stands under it.
    """
    yield Passage("title", plain_title(issue))
    waiting: list[tuple[int, str]] = []
    for line, is_code in _lines(issue.body):
        level, heading, text = (0, "", line) if is_code else _split_heading(line)
        if level:
            while waiting and waiting[-1][0] >= level:
                waiting.pop()
            waiting.append((level, heading))
        box = None if is_code else _CHECKBOX.match(text)
        if box:
            # A long ticked line is the template's pledge, such as "I searched the open bugs".
            text = text[box.end() :] if box[1].strip() and len(text.split()) <= 6 else ""
        if _BLANK.fullmatch(text) or (not is_code and is_boilerplate(line)):
            continue
        declared = box or (waiting and _KIND.fullmatch(waiting[-1][1]) and len(text) < 50)
        for _, title in waiting:
            yield Passage("heading", title)
        if waiting and waiting[-1][0] == _FIELD_LEVEL and not declared:
            if level:
                text = line
            else:  # "It crashes like this:" is a sentence as well as a heading.
                yield Passage("body", waiting[-1][1])
        waiting.clear()
        if is_code:
            yield Passage("code", text)
        else:
            yield Passage("declared" if declared else "body", text)


def plain_title(issue: Issue) -> str:
    return re.sub(r"(?i)^(?:#{1,6}\s+|(?:title|título):\s*)", "", issue.title)


def _split_heading(line: str) -> tuple[int, str, str]:
    """The heading's level, or 0 for none, then the heading, and the text after it on its line."""
    if hashes := _HASHES.match(line):
        heading, _, text = line[hashes.end() :].partition(": ")
        return len(hashes[1]), heading, text
    if (bold := _BOLD.fullmatch(line)) and (bold[2] or not bold[3] or bold[1].endswith((":", "?"))):
        return _BOLD_LEVEL, bold[1], bold[3]
    if prompt := _PROMPT.fullmatch(line):
        return _BOLD_LEVEL, prompt[1], prompt[2]
    if (field := _FIELD.fullmatch(line)) and not _CHECKBOX.match(line):
        return _FIELD_LEVEL, field[1], field[2]
    return 0, "", line


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Yield each line outside HTML comments, and whether it is code."""
    closer = ""
    in_comment = in_list = False
    may_indent = True
    for raw in body.split("\n"):
        line = raw.strip()
        if not line:
            may_indent = True
        elif closer:
            if line.lstrip("> ").startswith(closer) or line.endswith(closer):
                closer = ""
            else:
                yield line, True
        elif not in_comment and (fence := _FENCE.match(line)):
            closer = fence[1]
        elif not in_comment and line.startswith("<pre"):
            closer = "" if "</pre>" in line else "</pre>"
            yield line.partition(">")[2], True
        elif not in_comment and may_indent and not in_list and raw.startswith(("    ", "\t")):
            yield line, True
        else:
            line, in_comment = _without_comments(line, in_comment)
            line = _TAG.sub("", line).strip()
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and raw[0].isspace())
            may_indent = False
            yield line, bool(_LOG.match(line))


def _without_comments(line: str, in_comment: bool) -> tuple[str, bool]:
    kept: list[str] = []
    at = 0
    while True:
        if in_comment:
            if (end := line.find("-->", at)) < 0:
                return "".join(kept), True
            at = end + 3
        if not (found := _COMMENT_OR_SPAN.search(line, at)):
            return "".join(kept) + line[at:], False
        in_comment = found[0] == "<!--"
        kept.append(line[at : found.start() if in_comment else found.end()])
        at = found.end()
