"""The notes that Gemini writes for Google Meet. Their topics look like speakers, and are none."""

from collections.abc import Iterator

from alembic_client.meetings.markup import MarkedLine
from alembic_client.meetings.names import is_name, label_kind
from alembic_client.meetings.patterns import Pattern, any_of, fold
from alembic_client.meetings.pieces import Piece

SUMMARY = Pattern(any_of("summary resumo details detalhes suggested_next_steps proximas_etapas_sugeridas"))
_SIGN = Pattern(
    any_of("""gemini's_notes notes_by_gemini (?:anotacoes|notas|observacoes)_do_gemini ^suggested_next_steps$
    ^proximas_etapas_sugeridas$ ^meeting_records""")
)
_CHROME = Pattern(
    r"\W*"
    + any_of("""you_should_review rate_th(?:is|ese) we've_updated_the let_us_know_what how_is_the_quality
    please_provide_feedback get_tips no_suggested_next_steps revise_as_anotacoes envie_feedback""")
)
_PARTS = {
    "summary": Pattern("summary|resumo"),
    "details": Pattern("(?:more )?details|detalhes"),
    "decision": Pattern("aligned|alinhad[oa]s?"),
    "question": Pattern("needs further discussion|disagreed|shelved|precisa de mais (?:discussao|conversa)"),
}
_OWNER = Pattern(r"\[([^\]]{1,200})\] ")
_MOMENT = Pattern(r" ?\(\d\d:\d\d:\d\d\)")


def is_summary(lines: list[MarkedLine]) -> bool:
    texts = [fold(line.text[:160]) for line in lines]
    parts = {text for text in texts if SUMMARY.re.fullmatch(text)}
    has_owners = any(line.is_ticked is not None and _OWNER.re.match(line.text) for line in lines)
    return bool(parts) and (any(map(_SIGN.re.search, texts)) or (len(parts) > 1 and has_owners))


def read_summary(lines: list[MarkedLine]) -> Iterator[Piece]:
    """Yield the pieces of a meeting's summary, which says each thing up to three times.

    The prose is searched for decisions only if none are listed.
    """
    parts = [_part(line) for line in lines]
    prose = ""
    if "decision" not in parts:
        prose = "details" if "details" in parts else "summary"
    part = ""
    for index, line in enumerate(lines):
        part = parts[index] or part
        if parts[index] or not line.text or line.level or _CHROME.re.match(fold(line.text[:60])):
            continue
        text = _MOMENT.re.sub("", line.text.removeprefix(line.bold).lstrip(": "))
        part = "action" if line.is_ticked is not None else part
        if part in ("action", "decision", "question"):
            owner = None
            if named := _OWNER.re.match(text):
                names = [name for name in named[1].split(", ") if is_name(name, any_case=True)]
                owner, text = ", ".join(names), text[named.end() :]
                yield Piece(owner, index + 1, kind="people", is_apart=True)
            kind = "done" if line.is_ticked else part
            yield Piece(text, index + 1, None, kind, True, is_written=True, is_whole=True, owner=owner)
        elif part and part == prose:
            kind = "report" if "action" in parts else ""
            yield Piece(text, index + 1, kind=kind, is_apart=True, is_written=True)


def _part(line: MarkedLine) -> str:
    title = fold(line.text.strip("*_: ")) if len(line.text) < 40 and not line.is_bullet else ""
    named = next((part for part, pattern in _PARTS.items() if pattern.re.fullmatch(title)), "")
    return named or (kind if (kind := label_kind(title)) in ("action", "decision") else "")
