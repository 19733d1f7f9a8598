"""What is embedded of a record, as passages that are short enough for one vector each.

The model's time goes by tokens, and most of a session's tokens are code, paths and marks. Words find those.
"""

import math
import re
from collections.abc import Sequence

from more_itertools import divide

from alembic_client.histories.actions import Action
from alembic_client.terms import split_identifier

RECIPE = b"2"
"""Change it with what is embedded, and stored vectors are made anew."""
LENGTH, OVERLAP, MAX_PASSAGES = 1000, 200, 12
TURN_LENGTH, MAX_TURN_PASSAGES = 300, 10
ACTION_WORDS = 20
_READ = 50_000
_CODE = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
_FOLDERS = re.compile(r"(?<![\w.~@:/-])[\w.~@:/-]*/(?=[\w-]+\.\w)")
# All but marks and spaces. A script that has no spaces is cut by length.
_WORD = re.compile(r"(?:[^\x00-/:-@\[-`{-\xbf\u2000-\u2bff]|(?<=\w)['\u2019](?=\w)){1,100}")
_NUMBERED = re.compile(r"(?a)(?=\w*\d)\w{5,}")


def split_passages(texts: Sequence[str]) -> list[str]:
    """Split the texts of a record that is no turn.

    The first of `texts` is the main one. It also stands alone, so that its details don't blur it.
    """
    whole = " ".join(" ".join(texts)[: LENGTH * MAX_PASSAGES * 2].split())
    starts = range(0, max(len(whole) - OVERLAP, 1), LENGTH - OVERLAP)[:MAX_PASSAGES]
    main = [texts[0]] if len(texts) > 1 and len(texts[0]) < LENGTH else []
    return main + [whole[start : start + LENGTH] for start in starts]


def split_turn(text: str, *, announces_action: bool) -> list[str]:
    """Split a turn's prose. Of a very long one the opening and the end are kept, since its middle tends to be pasted.

    What the assistant says in short before it acts, such as "Let me read the file", is left out.
    """
    if len(text) < TURN_LENGTH:
        return [] if announces_action else [text]
    if len(text) > 2 * _READ:
        text = f"{text[:_READ]}\n{text[-_READ:]}"
    words = _list_words(_CODE.sub("", text)) or _list_words(text)
    count = math.ceil(len(" ".join(words)) / TURN_LENGTH)
    passages = [" ".join(some) for some in divide(count, words)] if words else []
    del passages[MAX_TURN_PASSAGES - 1 : -1]
    return passages


def split_action(action: Action) -> list[str]:
    """What an action was for, and how it failed. A command is embedded only if nothing describes it."""
    parts = (action.description or action.input, action.error)
    words = [word for part in parts for word in _list_words(part[:LENGTH])[:ACTION_WORDS]]
    return [" ".join(words)] if words else []


def _list_words(text: str) -> list[str]:
    names = _WORD.findall(_FOLDERS.sub("", text))
    return [word for name in names for word in split_identifier(name) if not _NUMBERED.fullmatch(word)]
