"""Transcripts as text, from Otter, Teams, Meet and Zoom, and typed minutes."""

from collections import Counter
from collections.abc import Iterator

from extractors.notes.core.cues import TIMING, read_cues
from extractors.notes.core.deadlines import find_due
from extractors.notes.core.names import is_loose_name, is_name, is_ordinary, known_speaker, label_kind
from extractors.notes.core.patterns import Pattern, any_of, fold
from extractors.notes.core.pieces import CLOCK, Piece, opens_a_turn, split_prefix

_SPELT = r"(?:\d{1,3} (?:hour|hora|minut[eo]|second|segundo)s?(?:,? (?:e |and )?)?){1,3}"
_TIME = rf"(?:{_SPELT}(?:{CLOCK})?|{CLOCK}(?: ?{_SPELT})?)"
_ALONE = Pattern(rf"[\[(]?{_TIME}[\])]?")
_HEADER = Pattern(rf"(?:\[(.{{1,80}}?)\]|(.{{1,80}}?))(?: -)? [\[(]?{_TIME}[\])]?:?")
_LEADING_TIME = Pattern(rf"[\[(]?{CLOCK}[\])]?(?: -)? ")
_BULLET = Pattern(r"(?:[-*+\u2022\u25cf\u2013] |\d{1,2}[.)] )(\[[ xX]?\] )?")
_MARKUP = Pattern(
    r"^!\[[^\[\]]{0,200}\](?:\([^()]*+\)|\[\w{1,40}\])|\*\*|\{#[\w:-]{1,40}\}|[\u200b\u200e\u200f\ufeff]"
)
_ESCAPE = Pattern(r"\\([!.#()\[\]+-]|$)")
_FOOTER = Pattern(
    any_of(r"""transcri(?:bed|to)_(?:by|por)_\S*otter (?:transcription|meeting)_ended_after
    a_(?:transcricao|reuniao)_(?:foi_encerrada|terminou)_(?:apos|depois) this_editable_transcript
    esta_transcricao_editavel .{0,80}_(?:started|stopped)_transcription$
    .{0,80}_(?:iniciou|parou|comecou|interrompeu)_a_transcricao$ \[image\d+\]:""")
)
_SUMMARY = Pattern(any_of("summary resumo details detalhes suggested_next_steps proximas_etapas_sugeridas"))
_TRANSCRIPT = Pattern(r"(?:\W{0,3}|.{0,100} - )(?:transcript|transcricao):?")


def read_pieces(text: str) -> list[Piece]:
    lines = [" ".join(line.split()) for line in text.split("\n")]
    if any("-->" in line and TIMING.re.match(line) for line in lines):
        return list(read_cues(lines))
    return list(_read_text([_ESCAPE.re.sub(r"\1", _MARKUP.re.sub("", line)).strip() for line in lines]))


def _header_name(line: str) -> str:
    found = _HEADER.re.fullmatch(line) if len(line) < 140 and any(map(str.isdigit, line[-12:])) else None
    name = (found[1] or found[2]) if found else ""
    if any(map(str.isdigit, name)) and find_due(f"by {name}"):  # The meeting's date and hour.
        return ""
    any_case = " " not in name or name == name.title() or line[0] == "["
    return name if is_name(name, any_case=any_case) or is_loose_name(name) else ""


def _without_time(line: str) -> str:
    found = _LEADING_TIME.re.match(line)
    return line[found.end() :] if found else line


def _start_of_speech(bare: list[str], headers: list[str]) -> int:
    """A summary above a transcript is a model's interpretation, and nobody said it."""
    plain = [fold(line) if len(line) < 120 else "" for line in bare]
    timed = next((at for at, line in enumerate(bare) if headers[at] or _ALONE.re.fullmatch(line)), 0)
    titled = next((at for at, line in enumerate(plain[:-1]) if _TRANSCRIPT.re.fullmatch(line)), 0)
    start = max(timed, titled)
    is_summarised = any(_SUMMARY.re.fullmatch(line.rstrip(":")) for line in plain[:start])
    return start if is_summarised or (titled and timed > titled) else 0


def _read_text(lines: list[str]) -> Iterator[Piece]:
    bare = [line.lstrip("#> ") for line in lines]
    headers = [_header_name(line) for line in bare]
    prefixes = Counter(split_prefix(_without_time(line))[0] for line in bare)
    named = sum(count for name, count in prefixes.items() if is_name(name))
    has_headers = sum(map(bool, headers)) >= max(named, 1)
    speaker: str | None = None
    section, is_apart, start = "", True, _start_of_speech(bare, headers)
    for index, line in enumerate(bare[start:], start):
        if not line:
            if not has_headers and index and bare[index - 1] != f"{speaker}:":
                speaker, is_apart = None, True
        elif _FOOTER.re.match(fold(line[:160])):
            continue
        elif _ALONE.re.fullmatch(line):
            speaker = None
        elif has_headers and headers[index]:
            speaker, section, is_apart = known_speaker(headers[index]), "", False
        elif has_headers and speaker:
            yield Piece(line, index + 1, speaker, is_cue=True)
        elif _is_heading(line, lines[index]):
            speaker, section, is_apart = None, label_kind(line.rstrip(":")), True
        else:
            bullet = _BULLET.re.match(line)
            line = _without_time(line[bullet.end() :] if bullet else line)
            name, rest = split_prefix(line)
            if bullet and section:
                speaker = None
                is_done = "x" in (bullet[1] or "").lower()
                yield Piece(line, index + 1, kind="done" if is_done else section, is_apart=True)
            elif _is_speaker(name, rest, prefixes[name], has_names=bool(named)) or (
                not bullet and opens_a_turn(name, rest, bare[index - 1] if index else "")
            ):
                if section == "action" and prefixes[name] == 1:
                    yield Piece(line, index + 1, kind=section, is_apart=True)
                    continue
                speaker, section = known_speaker(name), ""
                yield Piece(rest, index + 1, speaker)
            elif bullet or (name and (label_kind(name) or (name[0].isupper() and name.count(" ") < 2))):
                speaker = None
                box = (bullet[1] or "").lower() if bullet else ""
                kind = "done" if "x" in box else "action" if box else ""
                yield Piece(line, index + 1, kind=kind, is_apart=True)
            else:
                # Without bullets, a section ends at the first blank line after one of its items.
                if (
                    is_apart
                    and index > 1
                    and not label_kind(bare[index - 2].rstrip(":"))
                    and not bare[index - 1]
                ):
                    section = ""
                is_item = bool(section) and not line[:1].islower()
                is_new = is_item or (is_apart and not line[:1].islower())
                yield Piece(line, index + 1, speaker, section if is_item else "", is_new)
            is_apart = False


def _is_speaker(name: str, said: str, turns: int, *, has_names: bool) -> bool:
    """A word that comes once before a bare value is a label, as in `Server load: high`."""
    is_value = said.count(" ") < 3 and (said[:1].islower() or any(map(str.isdigit, said[:2])))
    if not name or (turns == 1 and is_value and not name.islower() and not is_ordinary(said.split()[0])):
        return False
    return is_name(name, any_case=turns > 1 or (not has_names and " " not in name))


def _is_heading(line: str, raw: str) -> bool:
    if len(line) > 80 or split_prefix(line)[1] not in ("", line):
        return False
    title = line.rstrip(":")
    if raw.startswith("#") or (
        label_kind(title) and (line.endswith(":") or fold(title) not in ("agreed", "open"))
    ):
        return line[-1] != "." and (not line[0].islower() or line.endswith(":") or raw.startswith("#"))
    return line.endswith(":") and title.count(" ") < 3 and not is_name(title) and line[0].isupper()
