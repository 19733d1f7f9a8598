"""Sentences that say what was chosen."""

from extractors.notes.core import doubts, replies
from extractors.notes.core.patterns import Pattern, any_of, words
from extractors.notes.core.sentences import Sentence

_SO = any_of("have had all both just now finally also therefore unanimously officially already hereby")
_US = rf"(?:we|team|group|board|committee|everyone)(?:'ve|_has)?(?:_{_SO}){{0,3}}"
_SETTLED = any_of("decidid combinad definid acordad aprovad acertad deliberad estabelecid")
_DECLARED = words(rf"""{_US}_(?:decided|settled_on|chosen?|opted|agreed|approved|resolved_to|voted_(?:to|for))
i(?:'ve|_have)_decided we_(?:all_)?agree_(?:to|on|that) we(?:'re|_are)_(?:all_)?agreed
(?:it|that)(?:'s|_is|_was|_has_been)_(?:decided|agreed|settled|final)
(?:the|our|my|final)_(?:decision|verdict|consensus)(?:_is|'s|_was)(?=[:,]|_(?:to|that|not_to|we|made[:,]|final[:,]))
(?:made|reached|took)_(?:a|the)_decision(?=[:,]|_to|_not) ^(?:decided|agreed)_(?:to|on|that|not)
(?:is|are|has_been|have_been)_(?:now_|officially_)?approved decidimos decidiu-se
(?:equip[ae]|gente|time|grupo|direc?cao|diretoria)_(?:decidiu|combinou|optou|escolheu|aprovou) optamos escolhemos
aprovamos acordamos_(?:que|em) combinamos concordamos_(?:que|em) definimos_que resolvemos_(?:nao|que|\w+[aei]r)
(?:fic(?:ou|a)|esta|ta|foi|estao|foram)_(?:entao_|assim_)?{_SETTLED}[oa]s?
(?:a|nossa)_decisao_(?:final_)?(?:e|foi)(?=:|_(?:que|de|por|nao_\w+r|\w+r)\b) tomamos_a_decisao chegamos_a_um_acordo
batemos_o_martelo""")
_WE = any_of("let'?s let_us we'll we_will we(?:'re|_are)_(?:going_to|gonna) vamos iremos a_gente_vai")
_CHOICE = any_of(r"""move_the_\w+_to go_with go_for go_ahead_with stick_(?:with|to) stay_with keep use adopt
switch drop postpone delay scrap standardi[sz]e proceed_with move_(?:forward|ahead)_with settle_on com
(?:ficar|seguir|avancar|fechar|continuar|ir|em_frente)_com manter usar utilizar adop?tar optar adiar descartar
abandonar""")
_CHOSEN = Pattern(
    rf"\b(?:{_WE}(?: just| entao| mesmo)? {_CHOICE}|we(?:'re| are) "
    r"(?:going (?:ahead )?with|sticking with|keeping|switching to|dropping|postponing)"
    r"|we (?:go|stick) with|(?:ficamos|avancamos|seguimos|fechamos) (?:entao )?com|mantemos)\b"
)
_PROCEDURE = Pattern(
    " "
    + any_of(r"""\w+ing(?:_on|\W*$) going moving talking in_touch an_eye (?:you|\w+)_posted
    (?:it|this|that|things)_(?:short|brief|\w+_minutes|in_mind|open|quick|moving)
    (?:the|this|our|a|o|este|esta|esse)_(?:agenda|meeting|time|rest|remaining|next_(?:item|topic)|pauta|reuniao|tempo|foco|calma)
    (?:gears|topics?|off|calma|contac?to|duvidas?|uma_duvida|isso_em_(?:mente|aberto)) to_the_(?:agenda|next)""")
    + r"\b"
)
_SEALED = Pattern(
    rf"{replies.FILLER}(?:agreed|decided|settled|decidido|combinado|fechado)"
    r"(?: then| entao)?[,:] (?:we|nos|the|o|a|\w+mos)\b"
)
_PROPOSED = words("let's i_(?:propose|suggest) we_should proponho sugiro vamos")
_RATIFIED = Pattern(
    rf"{replies.FILLER}(?:(?:yes|sim),? )?(?:agreed|decided|deal|combinado|fechado|decidido|aprovado)\W*$"
)
_EMPTY = words(r"""ok okay so then well great good right yes that this it is we on all now and to with thanks
entao isso isto assim pronto bom sim que e ja por com esta certo otimo""")
_DEFERRED = Pattern(r" (?:on )?(?:nothing|nada|to disagree|(?:to|que vamos) (?:decide|decidir))\b")
_NONE = Pattern(
    r"(?:none|n/a|tbd|pending|no decisions?|not (?:yet|made|decided)|nothing"
    r"|nenhuma?|nada|pendente|a definir|ainda nao|sem decis\w+)\b"
)


def is_placeholder(plain: str) -> bool:
    """As in "Decision: none yet"."""
    return not any(map(str.isalpha, plain)) or bool(_NONE.re.match(plain))


def is_decision(sentences: list[Sentence], index: int) -> bool:
    sentence, reply = sentences[index], [sentences[at] for at in replies.reply_to(sentences, index)]
    plain = sentence.plain
    if sentence.is_question:
        return False
    if sentence.kind:
        return sentence.kind == "decision" and not is_placeholder(plain)
    declared, chosen = _DECLARED.re.search(plain), _CHOSEN.re.search(plain)
    is_ratified = bool(reply and _RATIFIED.re.match(reply[0].plain))
    found = declared or chosen or _SEALED.re.match(plain) or (is_ratified and _PROPOSED.re.search(plain))
    if not found:
        return False
    # In "we decided that if it fails, we roll back", the condition is part of what was decided.
    is_rule = declared and plain.startswith((" that ", " que "), found.end())
    for start, end in doubts.firm_clauses(plain[: found.end()] if is_rule else plain):
        if start <= found.start() < end:
            before, after = plain[start : found.start()], plain[found.end() :]
            if doubts.is_framed(before) or doubts.is_pending(before) or doubts.is_habit(before):
                return False
            if doubts.is_past(plain[start:end] if declared else before) or _DEFERRED.re.match(after):
                return False
            if not declared and (_PROCEDURE.re.match(after) or replies.is_opposed(sentences, index)):
                return False
            # "That's settled" alone doesn't say what is.
            return any(map(str.isalnum, _EMPTY.re.sub("", plain[: found.start()] + after)))
    return False
