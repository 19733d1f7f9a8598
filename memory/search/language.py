"""Telling English from other languages, for a model that knows only English."""

import re
from collections.abc import Callable

from alembic_client.terms import split_identifier

# An English vocabulary holds these too, from names and quotations.
_FOREIGN = frozenset(
    """
    o os e em um uma de da das dos na nas nos ao aos se que por para com como nao mais foi sem ser este esta
    el la las los del en es y un una con al su le les des du et est une au aux pas sur dans il di della che non
    der die den dem und ist nicht ein eine mit von zu auf im wir het een van te niet voor op
    och att av er og til ikke det ei ja je nie z w dan yang ke ini bir ve
    """.split()  # noqa: SIM905
)
# A word that stands by itself, and is no part of a path, a flag or a call.
_WORD = re.compile(r"""(?<![^\s"'(*“«¿¡])[^\W\d_]+(?=[,.:;!?)"*”»]*(?:\s|$))""")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f]")
_READ = 2000


def is_english(text: str, is_known: Callable[[str], bool]) -> bool:
    """Return whether a text is mostly English or code. `is_known` says if a word is in an English vocabulary.

    Rare words and names are not in it either, so they count for little.
    """
    text = text[:_READ]
    words = [word for word in _WORD.findall(text) if split_identifier(word) == [word] and not word.isupper()]
    foreign, unknown, english = len(_OTHER_SCRIPT.findall(text)) / 4, 0, 0
    for word in map(str.lower, words):
        if word in _FOREIGN or not word.isascii():
            foreign += 1
        elif is_known(word):
            english += 1
        else:
            unknown += 1
    return (foreign < 0.5 and unknown < 4) or 2 * foreign + unknown / 2 <= english
