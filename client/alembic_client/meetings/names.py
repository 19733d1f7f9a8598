"""Telling a person's name from a label, a heading or an ordinary word."""

import re
from collections.abc import Iterable, Mapping

from alembic_client.meetings.patterns import Pattern, any_of, fold, words

_KINDS = {
    "decision": Pattern(
        "(?:key |final )?"
        + any_of(
            """decisions?(?:_made|_taken|_reached)? decided agreed agreements resolved resolutions?
            decis(?:ao|oes)(?:_final|_tomadas)?"""
        )
        + "|decidido|deliberac(?:ao|oes)"
    ),
    "action": Pattern(
        any_of("""actions?(?:_items?|_points?)? ais? to[-_]?dos? tasks? (?:suggested_)?next_(?:steps?|actions)
        (?:new|open|follow[-_]?up)_(?:actions?(?:_items?)?|tasks) follow[-_]?ups?(?:_items)?
        proximas_etapas(?:_sugeridas)? acc?(?:ao|oes)
        tarefas? proximos?_passos? encaminhamentos? a_fazer ite(?:m|ns)_de_acc?ao""")
    ),
    "question": Pattern(
        any_of("""open(?:_questions?|_issues?|_points?)? unresolved needs_further_discussion em_aberto
        (?:pergunta|duvida|quest(?:ao|oes)|ponto)s?_(?:em_abert[oa]|abertas?|pendentes?)""")
    ),
    "asked": Pattern(any_of("q questions? perguntas? duvidas? quest(?:ao|oes)")),
    "answer": Pattern(any_of("answer resposta")),
    "people": Pattern(
        r"(?:\w+ ){0,2}(?:attendees|participants)(?: present)?|"
        + any_of("""present (?:in_)?attendance attending attended roll_call participantes presentes presencas
        (?:\\w+_)?(?:members|people|also|others|guests)_present""")
    ),
}
_LABEL = Pattern(
    any_of("""dates? time when where who what why how location place room subject title topics? agenda notes? nb ps
    summary recap details minutes meeting status updates? due deadline owners? assignee priority risks? issues?
    problems? blockers? goals? objectives? context background results? outcomes? conclusions? reminder important
    warning error example options? ideas? proposal suggestion budget costs? price total link links url https? ftp
    mailto e-?mail phone from to cc re fwd fyi absent apologies duration project client customer item items step
    plan reason discussion transcript recording chair host scribe secretary moderator guests? venue update action
    facilitator attachments? version source tbd pros cons next
    timeline scope feedback comments? info review quote kind language keywords speakers invited organi[sz]er
    data hora horario local sala assunto titulo temas? topicos? pauta ordem ata acta notas? obs observac(?:ao|oes)
    resumo sumario detalhes reuniao estado situacao prazos? responsave(?:l|is) prioridade riscos? problemas?
    objec?tivos? contexto resultados? conclusao lembrete importante atencao aviso exemplo opcao ideias? proposta
    sugestao orcamento custos? preco valor ausentes? duracao projec?to cliente ponto plano motivo discussao
    transcricao gravacao anexos? versao pendencias? pendente proxim[oa] convidados cronograma comentarios?
    decisions? decisao actions? acao questions? pergunta answer resposta""")
)
_COMMON = Pattern(
    any_of("""i we you he she it they this that these those there here the an my our your his her their its and but
    so or if then now also well ok okay yes yeah no not sure right great good fine thanks thank please let let's
    one two first second last some someone somebody anyone anybody everyone everybody nobody none nothing
    something everything all both each people team things which whoever maybe perhaps actually anyway just
    today tomorrow tonight yesterday (?:mon|tues|wednes|thurs|fri|satur|sun)day is are was at by on in for with
    until before after see sorry hi hello hey alright perfect finally need needs remember guys folks
    \\w+'(?:ll|s|m|re|ve|d|t) eu nos voces? tu eles? elas? isso isto aquilo ess[ea] est[ea] os as um uma mas entao
    sim nao certo bom bem claro pronto combinado fechado obrigad[oa] alguem ninguem todos tudo nada quem que
    gente pessoal equip[ae] hoje amanha ontem depois agora ja tambem talvez ate para por se como quando onde
    segunda terca quarta quinta sexta sabado domingo ola oi olha beleza otimo ficou fica vamos vou""")
)
_JOINERS = frozenset(
    {"de", "da", "do", "das", "dos", "e", "van", "von", "der", "del", "di", "la", "bin", "al", "of"}
)
_NAME = Pattern(r"[^\W\d_][\w .,'\u2019\"\u201c\u201d&@+-]*")
_SUFFIX = Pattern(r" ?[(\[|/].*| [-\u2013\u2014] .*")
_HEADING_END = Pattern(
    any_of(
        """date time notes updates? status summary meeting plan planning items? sync review standup budget agenda
        issues? links? calendar recording url id report discussion business topics? minutes taker overview"""
    )
)
_TITLE = Pattern("^" + any_of("mrs? ms dra? sra? prof enga?") + r"\.? ")
_UNKNOWN = Pattern(any_of(r"unknown(?:_speaker)? unidentified_speaker (?:orador_|falante_)?desconhecido"))
_GENERIC = Pattern(any_of("speaker participant orador falante locutor") + r"[ _]?(?:\d+|[a-z])")
_DECORATION = Pattern(r"^(?:[\W\d_]+|[ivx]+\. )|\([^()]*\)|[\W_]+$")
_EARLIER = words("previous last prior past old completed review anteriores")
_AWAY = Pattern(
    r"(?:\w+ )?"
    + any_of("absent absentees apologies regrets excused not_(?:present|attending) unable_to_attend ausentes")
)


def heading_kind(title: str) -> str:
    """Return what a heading announces, as `label_kind` does, ignoring its numbers and pictures.

    It also knows lists that hold no news.
    """
    plain = _DECORATION.re.sub("", fold(title[:100])).strip()
    if kind := label_kind(plain):
        return kind
    if plain in ("agenda", "pauta"):
        return "agenda"
    is_old = _EARLIER.re.search(plain) and plain.count(" ") < 7 and re.search("action|decisions|acoes", plain)
    if is_old or _AWAY.re.fullmatch(plain):
        return "done"
    kinds = set(map(label_kind, re.split(r" ?(?:/|&| and | e ) ?", plain)))
    return "action" if kinds == {"action"} else ""


def is_generic(name: str) -> bool:
    """What a transcriber calls a voice that it has no name for, such as `Speaker 2`."""
    return bool(_GENERIC.re.fullmatch(fold(name)))


def label_kind(label: str) -> str:
    """What a label or heading announces, or "" for any other."""
    plain = fold(label).rstrip(" #.0123456789")
    return next((kind for kind, pattern in _KINDS.items() if pattern.re.fullmatch(plain)), "")


def is_ordinary(word: str) -> bool:
    plain = fold(word).strip(".,")
    return bool(_COMMON.re.fullmatch(plain) or _LABEL.re.fullmatch(plain))


def is_name(text: str, *, any_case: bool = False) -> bool:
    """Return whether a text is a person's name.

    Names may carry a company or pronouns, as in `Ana Lima (Acme)` and `Ana | Acme`.
    """
    if len(text) > 80 or not _NAME.re.fullmatch(bare := _SUFFIX.re.sub("", text)) or label_kind(bare):
        return False
    parts = bare.split()
    # Later words may be ordinary ones: Maria Sala, Kim So.
    if len(parts) > 6 or is_ordinary(parts[0]):
        return False
    if len(parts) > 1 and _HEADING_END.re.fullmatch(fold(parts[-1])):
        return False
    if any_case and len(parts) <= 3:
        return True
    return not parts[0][0].islower() and all(not part.islower() or part in _JOINERS for part in parts)


def is_loose_name(text: str) -> bool:
    """A display name in any case, such as `rui costa` or `iPhone de Rui`, with no ordinary word in it."""
    return is_name(text, any_case=True) and not any(map(is_ordinary, set(text.split()) - _JOINERS))


def known_speaker(name: str) -> str | None:
    return None if _UNKNOWN.re.fullmatch(fold(name)) else name


class People:
    """The people who spoke or were listed, in order, to be found by their full or first name."""

    def __init__(self, speakers: Iterable[str], listed: Mapping[str, list[str]] | None = None) -> None:
        self.names: list[str] = []
        self._by_key: dict[str, set[str]] = {}
        listed, spoke = listed or {}, dict.fromkeys(speakers)
        for name in listed if spoke.keys() <= listed.keys() else spoke:
            self._add(name)
        for name in listed:
            # `Ana Lima` in a list of attendees is the `Ana` who speaks.
            if fold(name) not in self._by_key and self.find(name.split()[0]) != name.split()[0]:
                self._add(name)
        self._by_alias: dict[str, set[str]] = {}
        for name, aliases in listed.items():
            initials = "".join(part[0] for part in name.split()).upper()
            for alias in {*map(fold, aliases), *([initials] if len(initials) > 1 else [])}:
                self._by_alias.setdefault(alias, set()).add(self.find(name) or name)

    def _add(self, name: str) -> None:
        self.names.append(name)
        bare = fold(_SUFFIX.re.sub("", name)) or fold(name)
        given = _TITLE.re.sub("", bare.rpartition(", ")[2]).split()[:1]
        parts = bare.split()
        short = [f"{parts[0]} {parts[-1][0]}"] if parts[1:] else []
        for key in {fold(name), bare, *given, *short}:
            self._by_key.setdefault(key, set()).add(name)

    def find(self, said: str) -> str | None:
        """The participant's whole name. If two people share what was said, it stays as said."""
        key = fold(said).removeprefix("@")
        found = self._by_key.get(key) or self._by_alias.get(key) or self._by_alias.get(said)
        if not found:
            return None
        return next(iter(found)) if len(found) == 1 else said
