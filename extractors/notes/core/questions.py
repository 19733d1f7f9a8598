"""Questions that the meeting left open."""

from alembic_client.meetings.names import is_ordinary
from alembic_client.meetings.patterns import Pattern, any_of, words
from extractors.notes.core import doubts, replies
from extractors.notes.core.decisions import is_placeholder, is_unsettled
from extractors.notes.core.replies import FILLER, UNSURE
from extractors.notes.core.sentences import Sentence

_DECLARED_OPEN = words(r"""open_question_(?:is|remains) (?:the_)?question_remains remains_to_be_(?:seen|decided)
(?:still|yet)_(?:need_|have_)?to_(?:decide|figure_out|work_out)
(?:is|are|remains?)_(?:still_)?(?:an_open_question|undecided|unresolved)
(?:still_(?:don't_know|unclear|not_clear)|we_(?:still_)?(?:don't_know|haven't_decided)(?:_yet)?)_(?:who|what|when|where|which|how|whether|if)
falta_(?:decidir|definir|saber) resta_saber (?:fica|ficou|continua|esta)_em_aberto(?=:|_\w) duvida_que_fica
ainda_nao_(?:sabemos|decidimos|definimos)_(?:quem|qual|quando|onde|como|quanto|se|o_que)""")
_SOCIAL = words(r"""(?:hear|see)_(?:me|us|my|the_screen) how_are_(?:you|things|we) how's_(?:it_going|every\w+)
how_(?:is|was)_(?:your|every\w+|the_weekend)
any_(?:other_|more_|final_)?(?:questions?|thoughts|comments|objections|business) any\w+_(?:objects?|disagrees?)(?=\?)
anything_(?:else|to_add) any(?:one|body)_(?:else_)?(?:have|has|got|want) (?:another|other)_topics?
makes?_sense sounds?_good (?:shall|can|should)_we_(?:start|begin|get_started|move_on|wrap)(?:_up)?(?=\W*$)
(?:is_)?every\w+_(?:here|ready|ok|agree|happy) are_you_there what_do_you_(?:all_)?(?:think|mean)
what(?:'s|_is)_next who's_next what_else you_know(?=\?) who_knows(?=\?) on_mute repeat_that say_that_again
(?:are_we|we)_(?:all_)?(?:ready|good|done|recording|agreed) guess_what why_not(?=\?) who_cares
tudo_(?:bem|bom|certo) como_(?:vai|estao|estas|foi_o_fim) (?:me_)?(?:ouv(?:ir|indo|em|e)|escutando)
(?:minha|meu)_(?:tela|ecra) (?:alguma|mais)_(?:\w+_)?(?:duvida|pergunta|coisa|questao|assunto)s? mais_algo
faz_sentido (?:podemos|vamos)_(?:comecar|avancar|encerrar)(?=\W*$) que_(?:voces?_)?acha[ms]? pode_repetir
todos_(?:de_acordo|concordam)""")
_TAG = Pattern(
    r", "
    + any_of(
        r"right ok okay yeah no correct \w+n't_\w+ certo ne ta nao_e nao_foi pode_ser combinado beleza sim viu"
    )
    + r"\W*$"
)
_DIRECT = Pattern(
    FILLER
    + any_of(r"""yes yeah yep no(?=[,.!]|$) nope sure of_course not_(?:yet|really) because correct exactly absolutely
    i_(?:do|did|can|am|will|have)(?=\W*$) (?:\w+_)?sim nao(?=[,.!]|$) claro porque ainda_nao exato exacto""")
    + r"\b"
)
_NOD = Pattern(r"(?:(?:ok|okay|right|well|hm+|um+|uh+|mm+|yeah so|certo|pois|bom|hum|entao)\W*){1,3}")
_MOVING_ON = words("""mov(?:e|ing)_on next_(?:item|topic|point) anyway thanks thank_you bye out_of_time wrap
that's_(?:all|it) see_you another_(?:thing|topic) later next_(?:time|meeting)
proxim[oa]_(?:ponto|item|assunto|tema|reuniao) obrigad[oa] tchau ate_(?:logo|mais|a_proxima) encerr\\w+ seguindo
mudando_de por_hoje outro_assunto adiante""")
_POINTS_BACK = words("it that this isso disso isto disto me comigo")
_NUMBER = r"""\d\w* one two three four five six seven eight nine \w+teen \w+ty ten twelve hundred thousand million half
few none nothing uma? dois duas tres quatro cinco seis sete oito nove dez doze quinze vinte \w+[ei]nta cem mil nada"""
# What an answer to each kind of question has to hold, if it shares no word with the question.
_EXPECTED = (
    (
        words("^who ^quem"),
        words("i me we us you he she they team nobody eu nos ele ela gente equip[ae] comigo"),
    ),
    (words("how_(?:much|many) quant[oa]s?"), words(_NUMBER)),
)
_CONTENT = Pattern(r"[a-z0-9]{4,}")
_STOP = frozenset(
    """what when wher whic does will woul coul shou have that this with ther they abou from need know stil anyo goin
    quem qual quan como onde para vamo esta isso sera temo aind algu pode sobr fica""".split()  # noqa: SIM905
)
_LOOK_AHEAD = 12


def topic_of(sentence: Sentence) -> frozenset[str]:
    """Return the stems of a sentence's topic.

    The first letters of each word stand in for a stem, in both languages.
    """
    return frozenset(word[:5] for word in _CONTENT.re.findall(sentence.plain[:400]) if word[:4] not in _STOP)


def is_raised(sentence: Sentence) -> bool:
    plain = sentence.plain
    if sentence.kind in ("question", "asked"):
        return not is_placeholder(plain)
    if sentence.kind in ("done", "report", "people"):
        return False
    if sentence.kind == "decision" and is_unsettled(plain) and plain.count(" ") > 4:
        return True
    if sentence.is_question:
        return plain.count(" ") >= 2 and not _SOCIAL.re.search(plain) and not _TAG.re.search(plain[-30:])
    found = _DECLARED_OPEN.re.search(plain)
    return bool(found and not doubts.is_past(plain))


class Answers:
    """Judges whether a question got an answer. `noted` holds the sentences that are decisions or actions."""

    def __init__(self, sentences: list[Sentence], noted: set[int], decisions: list[int]) -> None:
        self._sentences, self._noted = sentences, noted
        self._topics: dict[int, frozenset[str]] = {}
        self._last_decision = {stem: index for index in decisions for stem in self._topic(index)}

    def _topic(self, index: int) -> frozenset[str]:
        if index not in self._topics:
            self._topics[index] = topic_of(self._sentences[index])
        return self._topics[index]

    def exist_for(self, index: int) -> bool:
        question = self._sentences[index]
        if question.kind == "question":  # Only a decision closes what the meeting itself called open.
            return self._is_settled_later(index, look_ahead=0)
        if self._is_settled_later(index, _LOOK_AHEAD):
            return True
        return question.is_question and self._is_answered_at_once(index)

    def _is_settled_later(self, index: int, look_ahead: int) -> bool:
        topic = self._topic(index)
        decided = {at for stem in topic if (at := self._last_decision.get(stem, 0)) > index}
        near = range(index + 1, min(index + look_ahead, len(self._sentences)))
        for at in (*decided, *near) if len(topic) > 1 else ():
            one = self._sentences[at]
            if one.is_question or one.kind in ("question", "asked"):
                continue
            is_on_topic = len(topic & self._topic(at)) >= max(
                2, len(topic) * (0.5 if at in decided else 0.66)
            )
            if (
                is_on_topic
                and not UNSURE.re.search(one.plain[:400])
                and not _DECLARED_OPEN.re.search(one.plain[:400])
            ):
                return True
        return False

    def _is_answered_at_once(self, index: int) -> bool:
        question = self._sentences[index]
        reply = replies.reply_to(self._sentences, index) if question.speaker else []
        following = range(index + 1, min(index + 2, len(self._sentences)))
        said = [self._sentences[at] for at in reply or following]
        if said and UNSURE.re.search(said[0].plain[:400]):
            # One person doesn't know, and the next does.
            others = replies.reply_to(self._sentences, reply[0]) if reply else []
            return any(self._knows(index, at) for at in others[:1])
        for at in (*following, *reply):
            one = self._sentences[at]
            plain = one.plain[:400]
            if one.is_question or UNSURE.re.search(plain):
                continue
            if one.kind == "answer" or _DIRECT.re.match(plain):
                return True
            if at in self._noted:
                points_back = at in reply and _POINTS_BACK.re.search(plain) and not one.kind
                is_short_reply = at in reply and plain.count(" ") < 3
                if points_back or self._topic(index) & self._topic(at) or is_short_reply:
                    return True
                if at in reply:
                    return False
            elif _MOVING_ON.re.search(plain) and not any(map(str.isdigit, plain)):
                return False
            elif (
                not one.kind
                and not _NOD.re.fullmatch(plain)
                and (at in reply or not question.speaker or plain.count(" ") < 3)
            ):
                return self._fits(index, at)
        return False

    def _fits(self, index: int, at: int) -> bool:
        """Return whether a sentence could answer the question.

        A short reply is taken for an answer. A long one may be a change of subject.
        """
        question, one = self._sentences[index], self._sentences[at]
        if one.plain.count(" ") < 5 or self._topic(index) & self._topic(at):
            return True
        has_name = any(word.istitle() for word in one.text.split()[1:]) or not is_ordinary(
            one.text.split()[0]
        )
        expected = (answer for asks, answer in _EXPECTED if asks.re.search(question.plain))
        return has_name or all(answer.re.search(one.plain) for answer in expected)

    def _knows(self, index: int, at: int) -> bool:
        one = self._sentences[at]
        if (
            one.is_question
            or one.speaker == self._sentences[index].speaker
            or UNSURE.re.search(one.plain[:400])
        ):
            return False
        return at not in self._noted and bool(
            self._topic(index) & self._topic(at) or one.plain.startswith(("it's ", "it is "))
        )
