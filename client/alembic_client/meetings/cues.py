"""Subtitle files: WebVTT from Zoom and Teams, and SRT."""

from collections.abc import Iterator

from alembic_client.meetings.markup import unescape_entities
from alembic_client.meetings.names import is_name, known_speaker
from alembic_client.meetings.patterns import Pattern
from alembic_client.meetings.pieces import Piece, opens_a_turn, split_prefix

TIMING = Pattern(r"\d{1,3}:\d{1,2}(?::\d{1,2})?([.,]\d{1,3})? ?--> ?\d")
_VOICE = Pattern(r"<v(?:\.[\w.-]{1,40})? ([^<>]{1,120})>")
_TAG = Pattern(r"</?(?:[vcibu]|lang|ruby|rt|font)(?:[ .][^<>]{0,120})?>|<\d[\d:.]{4,12}>|\{\\an\d\}")


def read_cues(lines: list[str]) -> Iterator[Piece]:
    """Read the cues of a WebVTT or SRT file.

    Only what follows a timing is speech, which leaves out headers, notes and styles.
    """
    has_voices = any("<v" in line and _VOICE.re.search(line) for line in lines)
    timings = [TIMING.re.match(line) for line in lines] + [None]
    speaker: str | None = None
    in_cue = is_first = is_srt = False
    said = ""
    for index, line in enumerate(lines):
        if timing := timings[index]:
            in_cue, is_first, is_srt = True, True, (timing[1] or "").startswith(",")
        elif not line:
            in_cue = in_cue and is_first
        elif in_cue and not (timings[index + 1] and " " not in line and any(map(str.isdigit, line))):
            # SRT names a speaker until the next one. In WebVTT, a cue with no name is nobody's.
            if (is_first and not is_srt) or line.startswith(("- ", ">>")):
                speaker = None
            for number, part in enumerate(_VOICE.re.split(line)):
                before, said = said, _plain(part)
                if number % 2:
                    speaker = known_speaker(said) or None
                    continue
                said = said.removeprefix("- ").removeprefix(">> ")
                name, rest = split_prefix(said)
                is_lowercase_name = is_first and (
                    opens_a_turn(name, rest, before) if is_srt else is_name(name, any_case=True)
                )
                if not has_voices and (is_lowercase_name or is_name(name)):
                    speaker, said = known_speaker(name), rest
                if said:
                    yield Piece(said, index + 1, speaker, is_cue=True)
            is_first = False


def _plain(marked_up: str) -> str:
    return " ".join(unescape_entities(_TAG.re.sub("", marked_up)).split())
