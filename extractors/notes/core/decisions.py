"""Sentences that say what was chosen."""

from alembic_client.meetings.patterns import Pattern, any_of, words
from extractors.notes.core import doubts, narration, replies
from extractors.notes.core.sentences import Sentence

_SO = any_of("have had all both just now finally also therefore unanimously officially already hereby")
_BODY = any_of("we team group board committee council tsc wg members participants attendees everyone")
_US = rf"{_BODY}(?:'ve|_has)?(?:_{_SO}){{0,3}}"
_SETTLED = any_of("decidid combinad definid acordad aprovad acertad deliberad estabelecid")
_CARRIED = any_of("carrie[sd] passe[sd] (?:is|was)_(?:approved|accepted|adopted|rejected)")
_REACHED = any_of("we_(?:do_)?have there(?:'s|_is|_was) reached")
_DECLARED = words(rf"""{_US}_(?:decided|settled_on|chosen?|opted|agreed|approved|resolved_to)
{_US}_(?:voted_(?:to|for|against)|aligned_(?:on|to))
(?:is|was)_the_(?:decision|consensus)_of_(?:this|the)_\w+
(?:decision|agreement)_(?:was_|has_been_)?(?:made|reached|taken)_(?:to|that|on)
{_REACHED}_(?:a_|an_)?(?:general_|rough_)?(?:consensus|agreement)_(?:to|that|on|for)
(?:motion|proposal|resolution|vote)_(?:\w+_){{0,12}}?{_CARRIED}
hearing_no_(?:objections?|opposition)
i(?:'ve|_have)_decided {_US}_agrees?_(?:to|on|that) we(?:'re|_are)_(?:all_)?agreed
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
switch(?:ing)? drop postpone defer delay scrap standardi[sz]e proceed_with move_(?:forward|ahead)_with settle_on com
(?:ficar|seguir|avancar|fechar|continuar|ir|em_frente)_com manter usar utilizar adop?tar optar adiar descartar
abandonar""")
_CHOSEN = Pattern(
    rf"\b(?:{_WE}(?: just| entao| mesmo| plan on| plan to)? {_CHOICE}|we(?:'re| are) "
    r"(?:going (?:ahead )?with|sticking with|keeping|switching to|dropping|postponing)"
    r"|we (?:go|stick) with|(?:ficamos|avancamos|seguimos|fechamos) (?:entao )?com|mantemos)\b"
)
# Minutes drop the subject and the verb.
_MINUTED = Pattern(
    r"(?:^|(?<=[:;,-] ))"
    + any_of(r"""(?:all_|general(?:ly)?_|unanimously_)?(?:agreed|decided)(?=:|_(?:to|that|on|not|we|against))
    (?:general_|rough_)?(?:agreement|consensus|decision)(?:_is|_was)?(?=:|_(?:to|that|not))
    (?:approved|accepted|adopted|rejected)(?=_(?!by)\w|\W*$) no_objections?_(?:to|so)""")
    + r"\b|\b(?:was|were|been) (?:\w+ly )?(?:approved|adopted|agreed|decided|chosen|elected)\b"
    r"|(?:\band|^the(?: \w+){1,3}?) (?:\w+ly )?(?:decided|agreed|approved|accepted|rejected|voted)\b(?! with| by)"
    r"|\b(?:we have|reached|there (?:is|was)) consensus\b"
)
# A choice only when it is called for, since "we'll close it" may as well be a forecast.
_CALLED = Pattern(
    r"\blet's (?:just |go ahead and )?"
    + any_of(r"""merge close remove cancel revert ship release land rename deprecate accept approve reject hold_off
    leave_(?:\w+_){1,3}(?:as|out|in|alone) make_(?:it|that|this)_(?!quick)\w+ do_(?:option|plan)
    not_(?:do|use|add|ship)""")
    + r"\b"
)
_UNSETTLED = words(r"""no_(?:\w+_)?(?:agreement|decisions?|consensus|conclusion|resolution)
(?:not|\w+n't|never|unable_to|failed_to)_(?:yet_|been_|be_){0,2}(?:agreed?|decided?|reach(?:ed)?|settled?|resolved?)
undecided unresolved inconclusive (?:needs?|requires?)_(?:further|more)_\w+
(?:will|to)_revisit to_be_(?:decided|determined)
(?:deferred|postponed)_(?:the|a)_(?:final_)?decision decision_(?:is_|was_)?(?:deferred|postponed|pending)
nao_(?:houve|ha)_(?:acordo|consenso|decisao) sem_(?:acordo|consenso) nao_se_chegou""")
_FORMALITY = Pattern(
    r"\b(?:minutes|agenda)\b.{0,60}\b(?:approved|adopted|accepted)|\b(?:approv|adopt|accept)\w+ (?:\w+ ){0,4}"
    r"(?:minutes|agenda)\b|\badjourn"
)
_PROCEDURE = Pattern(
    " "
    + any_of(r"""\w+ing(?:_on|\W*$) going moving talking in_touch an_eye (?:you|\w+)_posted
    (?:it|this|that|things)_(?:short|brief|\w+_minutes|in_mind|open|quick|moving)
    (?:the|this|our)_(?:agenda|meeting|time|rest|remaining|next_(?:item|topic))
    (?:a|o|este|esta|esse)_(?:agenda|pauta|reuniao|tempo|foco|calma)
    (?:\w+_){0,3}(?:as_an_example|for_example|in_(?:the_)?chat|here) (?:it|that|this)(?=\W*$) over back track
    (?:the|this|our)_(?:call|recording|chat|screen|slides?|queue|discussion|conversation)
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
_SUGGESTED = Pattern(
    r"\b(?:we (?:should|can)|let's|i (?:suggest|propose) (?:that )?we) (?:just |go ahead and )?"
    + any_of(
        "go_with go_ahead stick keep leave merge close remove drop release ship revert skip cancel postpone"
    )
    + r"\b"
)
_WELCOMED = Pattern(
    rf"{replies.FILLER}(?:(?:yes|yeah|yep)[,.]? ){{0,2}}(?:that )?"
    + any_of("sounds_good i_agree agreed works_for_me (?:fine|good)_(?:by|with)_me let's_do_(?:it|that)")
    + r"\b"
)
_EMPTY = words(r"""ok okay so then well great good right yes that this it is we on all now and to with thanks
entao isso isto assim pronto bom sim que e ja por com esta certo otimo""")
_DEFERRED = Pattern(
    r" (?:on )?(?:nothing|nada|to disagree|(?:to|que vamos) (?:decide|decidir)|(?:to )?(?:discuss|revisit|come back))\b"
)
_NONE = Pattern(
    r"(?:none|n/a|tbd|pending|no decisions?|not (?:yet|made|decided)|nothing"
    r"|(?:deferred|postponed|tabled|parked|on hold|adiad[ao])(?=\W*$| (?:to|until|till|for|pending|para|ate)\b)"
    r"|nenhuma?|nada|pendente|a definir|ainda nao|sem decis\w+)\b"
)


def is_placeholder(plain: str) -> bool:
    """Return whether a text only holds a place, as in "Decision: none yet"."""
    return not any(map(str.isalpha, plain)) or bool(_NONE.re.match(plain))


def is_unsettled(plain: str) -> bool:
    """Return whether a sentence says that nothing was settled, as in "No agreement was reached".

    A choice that comes before such words still stands.
    """
    found = _UNSETTLED.re.search(plain)
    return bool(found) and not (found and _DECLARED.re.search(plain, 0, found.start()))


def is_decision(sentences: list[Sentence], index: int) -> bool:
    sentence, reply = sentences[index], [sentences[at] for at in replies.reply_to(sentences, index)]
    plain = sentence.plain
    if sentence.is_question:
        return False
    if sentence.kind not in ("", "report"):
        return sentence.kind == "decision" and not is_placeholder(plain) and not is_unsettled(plain)
    declared = _DECLARED.re.search(plain) or (_MINUTED.re.search(plain) if sentence.is_written else None)
    chosen = _CHOSEN.re.search(plain) or _CALLED.re.search(plain)
    is_ratified = bool(reply and _RATIFIED.re.match(reply[0].plain))
    found = declared or chosen or _SEALED.re.match(plain) or (is_ratified and _PROPOSED.re.search(plain))
    if not found and (suggested := _SUGGESTED.re.search(plain)):
        is_welcome = any(_WELCOMED.re.match(one.plain) for one in reply) and not replies.has_doubts(reply)
        before = plain[: suggested.start()].replace("i think", "")
        is_firm = any(start <= suggested.start() < end for start, end in doubts.firm_clauses(plain))
        is_choice = (
            is_firm and not doubts.is_framed(before) and not _PROCEDURE.re.match(plain, suggested.end())
        )
        return is_welcome and is_choice and not _FORMALITY.re.search(plain)
    if not found or _FORMALITY.re.search(plain):
        return False
    if declared and is_unsettled(plain):
        return False
    if not declared and not is_ratified and narration.is_showing(sentences, index):
        return False
    # In "we decided that if it fails, we roll back", the condition is part of what was decided.
    is_rule = declared and plain.startswith((" that ", " que "), found.end())
    # "Unless" names the way out of a choice that was made.
    firm = plain[: found.end()] if is_rule else plain.replace("unless", "except")
    for start, end in doubts.firm_clauses(firm):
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
