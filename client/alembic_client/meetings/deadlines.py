"""Due dates, kept in the words that were said. There is no clock here to turn "Friday" into a date."""

from alembic_client.meetings.patterns import Pattern, any_of, fold

_MONTH = any_of("""jan(?:uary|eiro)? feb(?:ruary)? fev(?:ereiro)? mar(?:ch|co)? apr(?:il)? abr(?:il)? may maio jun[e]?
junho july? julho aug(?:ust)? agosto sep(?:t|tember)? setembro oct(?:ober)? outubro nov(?:ember|embro)? dec(?:ember)?
dezembro""")
_DAY = r"\d{1,2}(?:st|nd|rd|th|º)?"
_DATE = (
    rf"(?:\d{{4}}-\d\d-\d\d|\d{{1,2}}/\d{{1,2}}(?:/\d{{2,4}})?|\d\d?[.-]\d\d?[.-]\d{{4}}"
    rf"|(?:the |dia )?{_DAY} (?:of |de )?{_MONTH}\b(?:,? (?:de )?\d{{4}})?|{_MONTH}\.? (?:the )?{_DAY}(?:,? \d{{4}})?"
    r"|the \d\d?(?:st|nd|rd|th)(?! (?!and|at|so|to|for)\w)|dia \d\d?(?:/\d\d?(?:/\d{2,4})?)?)"
)
# Portuguese weekdays are also ordinals: "na segunda fase" is no Monday.
_WEEKDAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|sabado|domingo|(?:segunda|terca|quarta|quinta|sexta)"
    r"(?:[- ]feira|(?! (?!(?:e|eu|a|as|o|ao|de|da|que|para|pra|pela|com|sem|no|dia|vou|ja|ou|por)\b)[a-z])))"
)
_HOUR = r"(?:\d\d?(?::\d\d)? ?(?:[ap]m|[ap]\.m\.?)|\d\d?:\d\d|\d\d? ?h(?:\d\d|oras)?|noon|midday|midnight|meio-dia)"
_PERIOD = any_of("day week month quarter year sprint dia semana mes trimestre ano tarde manha")
_COUNT = any_of(
    r"\d{1,3} an? one two three four five six ten a_couple_of uma? dois duas tres quatro cinco dez quinze"
)
_UNIT = any_of(
    "(?:business_|working_)?days? weeks? months? hours? dias?(?:_uteis)? semanas? mes(?:es)? horas?"
)
_RELATIVE = any_of(
    rf"""(?:the_)?day_after_tomorrow (?:later_)?today tonight tomorrow this_(?:morning|afternoon|evening)
    (?:early_|later?_)?(?:this|next)_(?:{_PERIOD}|\w{{3,6}}day) eo[dwm] cob close_of_business
    (?:the_)?(?:end|start|beginning)_of_(?:the_|this_|next_)?(?:{_PERIOD}|{_MONTH}|q[1-4]|\w{{3,6}}day)
    depois_de_amanha (?:ainda_)?hoje amanha (?:ainda_)?n?es[st][ae]_{_PERIOD} proxim[oa]_{_PERIOD}
    {_PERIOD}_que_vem (?:fim|final|inicio)_d(?:[eoa]|es[st][ae])_(?:proxim[oa]_)?(?:{_PERIOD}|{_MONTH})"""
)
_DETAIL = (
    rf"(?:,? {_DATE})?(?: (?:morning|afternoon|evening|night|eod|next week|que vem|da proxima semana|cedo"
    rf"|(?:de|a|pela) (?:manha|tarde|noite)))?(?: (?:at|by|as|ao|ate as) (?:{_HOUR}|\d\d?\b))?"
)
_DAYS = rf"(?:(?:next |this |proxim[oa] |n?es[st]a )?{_WEEKDAY}|{_DATE})"
_WHEN = rf"(?:{_DAYS}|{_RELATIVE}){_DETAIL}"
_EVENT = r"(?:the |our )?next (?:meeting|call|standup|sync)|proxima reuniao"
_LIMIT = r"(?:by|before|until|no later than|ate(?: (?:ao?|as|o))?|antes d[eoa]s?)"
_END = r"(?![\w/]|'s)"
_DEADLINE = Pattern(
    rf"\b(?:{_LIMIT} (?:{_WHEN}|{_HOUR}(?: (?:on |de )?{_WHEN})?|{_EVENT}|(?:mid-)?{_MONTH}|q[1-4])"
    rf"|(?:within|dentro de) {_COUNT} {_UNIT}){_END}"
)
_STATED = Pattern(
    rf"\b(?:due(?: date)?|deadline|prazo):? (?:on |is |e )?({_WHEN}|(?:mon|tue|wed|thu|fri)){_END}"
)
_MOMENT = Pattern(
    rf"\b(?:(?:on |n[oa] |para (?:[oa] )?|pra )?{_WHEN}|(?:in|em|daqui a) {_COUNT} {_UNIT}){_END}"
)
# A day after one of these dates the thing, and not the work: "the notes from Monday", "move it to Friday".
_ABOUT = Pattern(
    r"\b"
    + any_of(r"""for from about of to since the that every each last than after till not nao d[eoa] sobre desde
    toda cada (?:the|our|that)_(?:\w+_)?(?:meeting|call|launch|event|outage|incident) \w{2,}ed sent got had""")
    + " $"
)
_SCHEDULING = Pattern(r"\b(?:marc|remarc|agend|reagend|reserv|mud|adi|pass|mov)[aeo]\w{0,3}\b")
_SUBORDINATE = Pattern(
    r"\b(?:that|which|who|why|what|whether|if|que|se|porque) (?!by|today|tomorrow|on |this|next)\w"
    # With "that" left out: "the bug we found on Monday".
    r"|\b(?:the|an?|those|these|our|everything) (?:(?!(?:to|for|with|and|so|then) )\w+ ){0,2}(?:i|we|you|they|s?he) \w"
)
_CORRECTED = Pattern(
    rf"\b{_WHEN}[ ,.…-]{{1,5}}(?:"
    + any_of(
        """no nao wait sorry i_mean actually (?:or_)?rather make_(?:that|it) quer_dizer ou_melhor alias digo
        desculp[ae] perdao na_verdade"""
    )
    + rf"[ ,]{{1,2}}){{1,3}}(?:(?:{_LIMIT}|on|n[oa]|para|pra) )?{_WHEN}"
)
_UNSURE_AFTER = Pattern(r" (?:or|ou|passad[oa]|last week|meeting|call|report|release|numbers)\b")


def find_due(text: str) -> str | None:
    plain = fold(text)
    if _CORRECTED.re.search(plain):
        return None
    if found := _STATED.re.search(plain):
        return text[slice(*found.span(1))]
    for found in _DEADLINE.re.finditer(plain):
        if not plain[: found.start()].endswith(("not ", "nao ")):
            return None if _UNSURE_AFTER.re.match(plain, found.end()) else text[slice(*found.span())]
    for found in _MOMENT.re.finditer(plain):
        before = plain[: found.start()]
        if _UNSURE_AFTER.re.match(plain, found.end()):
            return None
        is_booking = found[0].startswith(("para ", "pra ")) and _SCHEDULING.re.search(before)
        if not (is_booking or _ABOUT.re.search(before[-40:]) or _SUBORDINATE.re.search(before)):
            return text[slice(*found.span())]
    return None
