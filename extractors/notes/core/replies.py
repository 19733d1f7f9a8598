"""What the next person says about a request, a proposal or a question."""

from alembic_client.meetings.patterns import Pattern, any_of, words
from extractors.notes.core.sentences import Sentence

FILLER = r"(?:(?:ok|okay|so|well|and|also|then|now|right|um|uh|hm+|oh|ah|entao|e|bom|bem|olha|pois|agora)[,.]? ){0,3}"
_ASSENT = Pattern(
    FILLER
    + any_of(r"""yes yeah yep sure ok okay absolutely of_course certainly will_do can_do on_it no_problem agreed i_agree
    deal sounds_good works_for_me let's_do_(?:it|that) i_(?:can|will) sim claro com_certeza pode_deixar posso combinado
    fechado concordo de_acordo sem_problemas? beleza esta_bem ta_bom pode_ser consigo (?!acho)\w+o_sim""")
    + r"(?:[,.!]|$| thing| (?:i|eu|sim)\b)"
)
_OBJECTION = Pattern(
    rf"^{FILLER}(?:no|nope|nao|sorry|desculp[ae]|wait|hold on|espera|calma)(?:[,.!]|$)|\b"
    + any_of("""i_can't i_cannot i_won't i_disagree i_don't_(?:agree|think) rather_not not_yet let's_not
    nao_(?:posso|consigo|vou|concordo|da|acho) discordo ainda_nao""")
    + r"\b"
)
_CALL_FOR_OBJECTIONS = words(
    r"objects? objections? opposed against disagrees? concerns objec\w+ contra discorda se_opoe"
)
_NO = Pattern(FILLER + any_of("no nope none not_(?:from_)?me nao nenhuma? ninguem") + r"\b")
_YES = Pattern(FILLER + any_of(r"yes yeah sim i_do(?=\W*$) eu(?=\W*$)") + r"\b")
_RETRACTION = Pattern(
    r"(?:(?:no|nao|wait|sorry|actually|oh|alias|afinal|na verdade)[,.]? ){0,3}"
    + any_of(r"""scratch_that never_mind forget_(?:that|it) i_take_that_back just_kidding esquece brincadeira
    (?:i_won't|i_can't|nao_vou|nao_consigo|nao_posso)(?=\W*$)""")
    + r"\b"
)
_RESERVATION = words("but if maybe try mas se talvez tentar")
UNSURE = words(r"""(?:don't|dont|do_not|doesn't)_(?:\w+_)?know not_(?:\w+_)?(?:sure|certain|clear|decided)
no_(?:idea|clue) (?:good|great|fair|open)_question unclear unsure tbd (?:nobody|no_one|who)_knows hard_to_say
can't_(?:say|tell|remember)
(?:i'll|i_will|we'll|let_me|to|i_can)_(?:check|find_out|ask|look_into|get_back|think|confirm)
haven't_(?:decided|heard|checked) we'll_see still_(?:open|waiting) (?:leave|keep)_(?:\w+_)?open
don't_have_(?:an|the|that)_answer park offline come_back_to nao_(?:sei|sabemos|se_sabe|lembro|me_lembro|decidimos)
nao_(?:tenho|temos)_(?:a_)?(?:certeza|resposta) nao_faco_(?:\w+_)?ideia boa_(?:pergunta|questao) sei_la
ninguem_sabe em_aberto (?:a|por)_definir vamos_ver logo_se_ve
(?:vou|tenho_(?:de|que)|temos_(?:de|que)|preciso(?:_de)?)_(?:ver|verificar|confirmar|perguntar|checar|descobrir|pensar)""")


def reply_to(sentences: list[Sentence], index: int) -> list[int]:
    """The first sentences of the next speaker, if that person speaks soon."""
    asker = sentences[index].speaker
    for at in range(index + 1, min(index + 4, len(sentences))):
        if (speaker := sentences[at].speaker) != asker:
            has_more = at + 1 < len(sentences) and sentences[at + 1].speaker == speaker
            return [at, at + 1] if has_more else [at]
    return []


def is_taken_back(sentences: list[Sentence], index: int) -> bool:
    """Whether the speaker's very next words withdraw these."""
    following = sentences[index + 1 : index + 2]
    return any(
        one.speaker == sentences[index].speaker and _RETRACTION.re.match(one.plain) for one in following
    )


def objects(reply: list[Sentence]) -> bool:
    return any(_OBJECTION.re.search(one.plain[:200]) for one in reply)


def is_opposed(sentences: list[Sentence], index: int) -> bool:
    """Whether the next speaker objects. After "any objections?", a no is consent and a yes is not."""
    places = reply_to(sentences, index)
    reply = [sentences[at] for at in places]
    asked = sentences[index + 1 : places[0]] if places else []
    if any(one.is_question and _CALL_FOR_OBJECTIONS.re.search(one.plain) for one in asked):
        if _NO.re.match(reply[0].plain):
            return False
        return bool(_YES.re.match(reply[0].plain)) or objects(reply)
    return objects(reply)


def assents(reply: list[Sentence]) -> bool:
    if not reply or objects(reply):
        return False
    if not _ASSENT.re.match(reply[0].plain) or reply[0].is_question:
        return False
    return not has_doubts(reply)


def has_doubts(reply: list[Sentence]) -> bool:
    return objects(reply) or any(_RESERVATION.re.search(one.plain[:200]) for one in reply)
