"""A meeting's transcript or minutes. Everyone in it is a person, so every turn is a user's."""

from datetime import UTC, datetime
from pathlib import PurePosixPath

from alembic_client.errors import Invalid
from alembic_client.files.inputs import File
from alembic_client.histories.history import History, TextFormat, as_time, fingerprint
from alembic_client.masking import mask
from alembic_client.meetings.source import MAX_BYTES, read_meeting

UNTITLED = "meeting.txt"


def recognises(data: bytes) -> bool:
    # Imported here, so that every command starts without the rules.
    from alembic_client.meetings.turns import is_meeting

    return is_meeting(read_meeting(data))


def read(data: bytes, file: File) -> History:
    from alembic_client.meetings.turns import find_day, read_turns

    text = read_meeting(data)
    if not (turns := read_turns(text)):
        raise Invalid("Nothing is said in it. Check that it is the meeting's transcript.")
    # A meeting has no id but its words. They are masked first, so that the id can't confirm a guess at a secret.
    ident = "meeting-" + fingerprint(mask("\n".join(turns))[0])
    history = History(
        ident,
        title="" if file.name == UNTITLED else PurePosixPath(file.name).stem,
        started_at=find_day(text, file.name) or as_time(file.modified) or datetime.now(UTC),
    )
    for number, turn in enumerate(turns):
        history.add(f"{ident}:{number}", "user", turn, None)
    return history


FORMAT = TextFormat(
    "meeting", "Meeting", (".vtt", ".srt", ".txt", ".md"), MAX_BYTES, recognises, read, rank=1000
)
