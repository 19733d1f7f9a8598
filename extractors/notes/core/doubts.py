"""What keeps a sentence from being a commitment: a negation, a condition, a wish, a guess or a report."""

from collections.abc import Iterator

from alembic_client.meetings.patterns import Pattern, any_of, words

_FRAME_REACH = 14
"""In words. Captions run many statements into one sentence."""
_BREAK = Pattern(r"; |,? (?:but|mas|porem|however|because|porque),? |, (?:so|entao|por isso|portanto),? ")
_NO_CONDITION = words(r"""(?:check|see|ask|confirm|verify|test|know|find_out)(?:_[\w']+){0,3}?_(?:if|whether)
(?:ver|vejo|saber|descobrir|(?:verific|confirm|pergunt|chec|test)\w{1,4})(?:_\w+){0,3}?_se if_you_don't_mind even_if
if_(?:that's|that_is|it's)_(?:ok|okay|alright|fine) if_you(?:'d)?_(?:like|want) if_there(?:'s|_are|_is)_no_objections?
if_(?:nobody|no_one)_objects
(?:o|no|do|nesse|neste|esse|este|todo|um)_caso (?<=-)se se_faz_favor nao_se_preocupe
se_(?:compromete|encarrega|responsabiliza|reunir)u?""")
_CONDITION = words(r"""if unless whether in_case assuming suppose supposing imagine provided_that as_long_as
depending hypothetically in_theory let's_say otherwise should_(?:we|they|it|the) se caso supondo suponha\w*
imagin[ae]\w* desde_que a_menos_que a_nao_ser_que dependendo hipoteticamente em_teoria digamos senao""")
_HEDGE = words(r"""maybe perhaps probably possibly hopefully likely ideally someday some_day one_day eventually
at_some_point i_guess i_suppose i_hope just_kidding
(?<=,_)(?:i_think|acho(?:_eu)?|eu_acho)(?=\W*$) or_not yeah_right talvez provavelmente possivelmente quem_sabe
tomara oxala idealmente um_dia algum_dia qualquer_dia eventualmente brincadeira em_principio""")
_FRAME = words(r"""think thought believe doubt hop(?:e|es|ing) wish wonder expect assume bet afraid would \w+'d might
could may(?!_\d) should said says? saying told tells mentioned wrote heard claim(?:s|ed) promised apparently supposed
according_to pretend acho achei ach(?:a|am|ava) penso pensei creio acredito duvido espero esperava queria quero gostaria
gostava seria poderia podia pode_ser sera_que disse(?:ram)? diz dizer falou falei falaram comentou prometeu prometi ouvi
parece supostamente e_possivel""")
_NEGATION = words(r"""not never nobody no_one none nothing neither nor hardly \w+n't cannot dont didnt havent wont
no(?=_(?:decision|way|final|agreement|$)|_$) yet_to nao nunca jamais ninguem nada nem nenhuma? sem falta""")
_REASSURANCE = words(
    "no_problem not_a_problem don't_worry nao_(?:tem|ha)_problema sem_problemas? nao_se_preocupe no_worries"
)
_PAST = words(r"""yesterday ago previously originally initially back_(?:in|then) used_to
last_(?:time|week|month|year|quarter|sprint|meeting|call|\w+day) (?:previous|earlier)_(?:meeting|call)
in_20[012]\d ontem anteontem antigamente inicialmente na_(?:epoca|altura)
(?:semana|mes|ano|reuniao|trimestre|sprint)_(?:passad[oa]|anterior) ultima_(?:vez|reuniao|semana)
ha_\w+_(?:dias|semanas|meses|anos) em_20[012]\d""")
_HABIT = words(r"""always usually normally often sometimes typically whenever every_time sempre normalmente geralmente
costum\w+ as_vezes tod[oa]s?_(?:[oa]s_)?(?:dia|semana|mes|segunda|sexta)\w*""")
_PENDING = words("once when until before after quando assim_que depois_que antes_de ate_que logo_que")
_TOPIC = Pattern(r"\b(?:from|of|about|for|d[eoa]|sobre) (?:\w+ )?$")
_UNDONE = Pattern(
    r"\b(?:but|mas|e) (?:\w+ ){0,2}"
    + any_of(
        "didn't never_did changed_(?:our|my)_minds? reversed nao_\\w+(?:ou|eu|iu|ez) desistimos voltamos_atras"
    )
    + r"\b"
)


def firm_clauses(plain: str) -> Iterator[tuple[int, int]]:
    """The spans of a sentence that no condition or hedge covers."""
    if _UNDONE.re.search(plain):
        return
    start = 0
    for end, following in [*(found.span() for found in _BREAK.re.finditer(plain)), (len(plain), 0)]:
        clause = plain[start:end]
        if _is_conditional(clause) or plain.startswith(("only if", "so se", "apenas se"), following or end):
            return
        if not _HEDGE.re.search(clause):
            yield start, end
        start = following


def _is_conditional(clause: str) -> bool:
    return bool(_CONDITION.re.search(clause) and _CONDITION.re.search(_NO_CONDITION.re.sub(" ", clause)))


def is_framed(before: str) -> bool:
    """Whether the words before a cue turn it into a denial, an opinion or something once said."""
    nearest = _REASSURANCE.re.sub("", before.rpartition(", ")[2])
    is_quoted = (before.count('"') + before.count("\u201c") + before.count("\u201d")) % 2
    before = before.replace("as i said", "").replace("like i said", "").replace("como eu disse", "")
    before = " ".join(before.split()[-_FRAME_REACH:])
    return bool(is_quoted or _FRAME.re.search(before) or _NEGATION.re.search(nearest[-80:]))


def is_past(plain: str) -> bool:
    """Return whether the words place something in the past.

    "Last week's numbers" and "the notes from yesterday" name a thing, and date nothing.
    """
    return any(
        not plain.startswith("'s", found.end()) and not _TOPIC.re.search(plain[: found.start()][-24:])
        for found in _PAST.re.finditer(plain)
    )


def is_habit(plain: str) -> bool:
    return bool(_HABIT.re.search(plain))


def is_pending(before: str) -> bool:
    """Return whether the words before a cue put it in the future, as in "once we have decided"."""
    return bool(
        _PENDING.re.search(" ".join(before.rpartition(", ")[2].split()[-4:]).replace("after ", "", 1))
    )
