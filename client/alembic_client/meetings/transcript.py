"""Which shape a meeting is in, and so which reader gets it."""

from collections.abc import Iterator
from dataclasses import dataclass

from alembic_client.meetings.cues import TIMING, read_cues
from alembic_client.meetings.headers import TIME_ALONE, find_headers, split_inline_headers
from alembic_client.meetings.markup import MarkedLine, read_lines
from alembic_client.meetings.minutes import read_minutes
from alembic_client.meetings.names import is_name, known_speaker
from alembic_client.meetings.patterns import Pattern, any_of, fold
from alembic_client.meetings.pieces import Piece, split_prefix, without_time
from alembic_client.meetings.summaries import SUMMARY, is_summary, read_summary

_FOOTER = Pattern(
    r"[*_]?"
    + any_of(r"""transcri(?:bed|to)_(?:by|por)_\S*otter (?:transcription|meeting)_ended_after
    a_(?:transcricao|reuniao)_(?:foi_encerrada|terminou)_(?:apos|depois) this_editable_transcript
    esta_transcricao_editavel .{0,80}_(?:started|stopped)_transcription$ view_recording_- screen_sharing:
    .{0,80}_(?:iniciou|parou|comecou|interrompeu)_a_transcricao$ \[image\d+\]:""")
)
_TRANSCRIPT = Pattern(r"(?:\W{0,3}|.{0,100} - )(?:transcript|transcricao):?")
_FATHOMS_ACTION = Pattern(r"ACTION ITEM: (.{1,500}?) - WATCH(?:: \S+)? ?")


@dataclass(frozen=True)
class MeetingText:
    pieces: list[Piece]
    is_summary: bool = False
    """A model wrote it, and nobody said it."""


def read_transcript(text: str) -> MeetingText:
    raw = text.split("\n")
    if any("-->" in line and TIMING.re.match(" ".join(line.split())) for line in raw):
        return MeetingText(list(read_cues([" ".join(line.split()) for line in raw])))
    lines = [MarkedLine() if _FOOTER.re.match(fold(line.text[:160])) else line for line in read_lines(raw)]
    inline = split_inline_headers(lines)
    headers = inline if any(inline) else find_headers(lines)
    start = _start_of_speech(lines, headers)
    if not start and is_summary(lines):
        return MeetingText(list(read_summary(lines)), is_summary=True)
    lines[:start], headers[:start] = [MarkedLine()] * start, [""] * start
    named = 0 if any(inline) else sum(is_name(split_prefix(without_time(line.text))[0]) for line in lines)
    outlined = sum(line.is_bullet for line in lines) // 4
    if sum(map(bool, headers)) < max(named, outlined, 1):
        return MeetingText(list(read_minutes(lines)))
    first = next(at for at, name in enumerate(headers) if name)
    # Nobody speaks above the first header, whatever a line such as `Group: Bakers` looks like.
    above = [piece for piece in read_minutes(lines[:first]) if not piece.speaker]
    return MeetingText([*above, *_read_turns(lines, headers, first, is_inline=any(inline))])


def _start_of_speech(lines: list[MarkedLine], headers: list[str]) -> int:
    """Return the index of the line where speech starts.

    A summary above a transcript is a model's interpretation, and nobody said it.
    """
    plain = [fold(line.text) if len(line.text) < 120 else "" for line in lines]
    timed = next((at for at, one in enumerate(lines) if headers[at] or TIME_ALONE.re.fullmatch(one.text)), 0)
    titled = next((at for at, line in enumerate(plain[:-1]) if _TRANSCRIPT.re.fullmatch(line)), 0)
    start = max(timed, titled)
    said = [line for line in lines[start + 1 :] if line.text]
    has_speech = any(headers[start:]) or any(is_name(split_prefix(one.text)[0]) for one in said[:20])
    if not (timed or has_speech) or sum(line.is_bullet for line in said) * 2 >= len(said):
        return 0
    is_summarised = any(SUMMARY.re.fullmatch(line.rstrip(":")) for line in plain[:start])
    return start if is_summarised or (titled and timed > titled) else 0


def _read_turns(
    lines: list[MarkedLine], headers: list[str], first: int, *, is_inline: bool
) -> Iterator[Piece]:
    speaker: str | None = None
    for index in range(first, len(lines)):
        text = lines[index].text
        if headers[index] or TIME_ALONE.re.fullmatch(text):
            speaker = known_speaker(headers[index]) or None
            text = text if is_inline and headers[index] else ""
        if text := _FATHOMS_ACTION.re.sub("", text):  # A model's guess, set into the turn that it rests on.
            yield Piece(text, index + 1, speaker, is_cue=True)
