from typing_extensions import TypedDict

from memory.spaces.services import SpaceView


class SpaceOut(TypedDict):
    name: str
    private: bool
    members: list[str]
    records: int | None
    keep_days: int | None
    """For how long it keeps transcripts. Null is for ever."""


def space_out(space: SpaceView) -> SpaceOut:
    return {
        "name": space.name,
        "private": space.is_private,
        "members": space.members,
        "records": space.records,
        "keep_days": space.keep_days,
    }
