"""The people that minutes list as present."""

import re

from alembic_client.meetings.names import is_name, label_kind
from alembic_client.meetings.patterns import Pattern, fold, words

_ASIDE = Pattern(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]")
_AFTER_NAME = Pattern(r" (?:[-\u2013\u2014/|] |@).*")
_HANDLE = Pattern(r"(?<!\w)@([\w-]{2,40})|\(([A-Z]{2,4})\)")
_AWAY = words("absent apologies regrets excused ausentes?")


def read_roster(text: str, *, is_item: bool) -> dict[str, list[str]]:
    """Return the names in a list of those present, each with the handles and initials given with it.

    In a bullet, what follows one comma is an employer.
    """
    label, colon, rest = text.partition(": ")
    if colon and _AWAY.re.search(fold(label)):
        return {}
    if colon:
        text = label if " " in label and is_name(label) and not label_kind(label) else rest
    parts = [part for part in re.split(r"[,;]| and | e | & ", _ASIDE.re.sub("", text[:2000])) if part.strip()]
    if is_item and not colon and (len(parts) == 2 or _AFTER_NAME.re.search(text)):
        parts = parts[:1]
    names = [_AFTER_NAME.re.sub("", part).strip(" .*_@") for part in parts if not _AWAY.re.search(fold(part))]
    names = [name for name in names if is_name(name, any_case=" " not in name) and fold(name) != "n/a"]
    if len(names) != 1:
        return {name: [] for name in names}
    if _AWAY.re.search(fold(text)):
        return {}
    return {names[0]: [handle or initials for handle, initials in _HANDLE.re.findall(text)]}
