"""The Portuguese plurals that an English stemmer misses. Only queries use them, so English stems stay whole."""

import re

# A word's ending, without accents, and the endings of its other number.
_RULES = [
    (re.compile(rf"(.{{{shortest},}}){ending}"), others.split())
    for shortest, ending, others in (
        (1, "ao", "oes aes aos"),  # reunião, pão, mão
        (2, "oes", "ao"),
        (1, "a[eo]s", "ao"),
        (2, "al", "ais"),
        (2, "ais", "al"),
        (2, "el", "eis"),
        (2, "eis", "el il"),  # papéis, úteis
        (2, "il", "is eis"),
        (3, "is", "il"),  # perfis
        (3, "ol", "ois"),
        (3, "ois", "ol"),
        (2, "ul", "uis"),
        (2, "uis", "ul"),
        (1, "(?<!e)em", "ens"),  # Not "seem" and "seen".
        (1, "(?<!e)ens", "em"),
        (3, "im", "ins"),
        (3, "ins", "im"),
        (3, "um", "uns"),
        (3, "uns", "um"),
        (1, "or", "ores"),
        (1, "ores", "or"),
        (2, "z", "zes"),
        (2, "zes", "z"),
        (2, "au", "aus"),
        (2, "aus", "au"),
    )
]
_IRREGULAR = {"mes": "meses", "pais": "paises", "fim": "fins", "som": "sons", "bom": "bons"}
_IRREGULAR |= {plural: singular for singular, plural in _IRREGULAR.items()}


def other_numbers(word: str) -> list[str]:
    """Guess a singular's plural, or a plural's singular. A wrong guess is seldom a word, and finds nothing."""
    if word in _IRREGULAR:
        return [_IRREGULAR[word]]
    return [
        found[1] + other for rule, others in _RULES if (found := rule.fullmatch(word)) for other in others
    ]
