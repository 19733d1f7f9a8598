"""A meeting's notes. These dictionaries are the JSON."""

import hashlib

from typing_extensions import TypedDict

from alembic_client.meetings.deadlines import find_due
from alembic_client.meetings.minutes import list_present
from alembic_client.meetings.names import People, is_generic
from alembic_client.meetings.patterns import Pattern
from alembic_client.meetings.pieces import Piece
from alembic_client.meetings.transcript import read_transcript
from alembic_client.text import counted
from extractors.notes.core import narration, replies
from extractors.notes.core.actions import Task, find_tasks, is_request
from extractors.notes.core.decisions import is_decision
from extractors.notes.core.questions import Answers, is_raised, topic_of
from extractors.notes.core.reversals import find_reversals
from extractors.notes.core.sentences import MAX_SENTENCE, Sentence, read_sentences
from extractors.notes.core.subjects import find_question, find_subject, says_nothing_alone

_ECHO = Pattern(r"^.{0,20}\bi(?:'ll| will| can) do (?:that|it|so)\W*$")


class Quote(TypedDict):
    quote: str
    line: int
    speaker: str | None


class Question(Quote):
    text: str


class Decision(Quote):
    id: str
    text: str
    about: Quote | None
    """The question or proposal, when the quote only points back at it. `text` then opens with that."""


class Withdrawn(Quote):
    text: str
    by: Quote
    """The words that took it back."""


class Action(Quote):
    text: str
    owner: str | None
    due: str | None
    request: Quote | None
    """What was asked, when the quote is somebody's yes to it."""


class Notes(TypedDict):
    participants: list[str]
    decisions: list[Decision]
    actions: list[Action]
    questions: list[Question]
    withdrawn: list[Withdrawn]
    """Decisions that the meeting took back. They are not in `decisions`."""
    speakers_known: bool
    warnings: list[str]


def extract_notes(text: str) -> Notes:
    transcript = read_transcript(text)
    pieces = transcript.pieces
    everything = read_sentences(pieces)
    sentences = [one for one in everything if len(one.quote) <= MAX_SENTENCE]
    people = People((piece.speaker for piece in pieces if piece.speaker), list_present(pieces))
    worded = [index for index, one in enumerate(sentences) if " " in one.quote or one.kind]
    judged = [index for index in worded if not replies.is_taken_back(sentences, index)]
    decided = [index for index in worded if is_decision(sentences, index)]
    ended = {at: at + 1 for at in decided if replies.is_taken_back(sentences, at)}
    ended = find_reversals(sentences, decided) | ended
    current = [at for at in decided if at not in ended]
    unnamed = _warn_of_speakers(pieces, is_summary=transcript.is_summary)
    actions, granted = _find_actions(sentences, judged, set(decided), people)
    answers = Answers(sentences, {*decided, *actions}, current)
    decisions, settled = _read_decisions(sentences, current, set(decided))
    closed = granted | settled
    raised = (index for index in judged if index not in closed and is_raised(sentences[index]))
    return {
        "participants": people.names,
        "decisions": decisions,
        "actions": _once_each(actions, sentences),
        "questions": [
            {"text": sentences[at].text, **_quote(sentences[at])}
            for at in raised
            if not answers.exist_for(at)
        ],
        "withdrawn": [
            {"text": sentences[at].text, **_quote(sentences[at]), "by": _quote(sentences[by])}
            for at, by in sorted(ended.items())
        ],
        "speakers_known": not unnamed and any(piece.speaker for piece in pieces),
        "warnings": _warnings([one.line for one in everything if len(one.quote) > MAX_SENTENCE]) + unnamed,
    }


def _once_each(actions: dict[int, list[Action]], sentences: list[Sentence]) -> list[Action]:
    """Return the actions without repeats.

    A speaker's "I'll do that" next to their own promise is the same promise.
    """

    def is_echo(index: int) -> bool:
        one = actions[index][0]
        says_more = one["request"] or one["due"] or sentences[index].kind
        if says_more or not _ECHO.re.search(sentences[index].plain):
            return False
        near = (at for at in range(index - 3, index + 3) if at != index and at in actions)
        return any(
            actions[at][0]["owner"] == one["owner"]
            and (at < index or not _ECHO.re.search(sentences[at].plain))
            for at in near
        )

    return [action for index in sorted(actions) if not is_echo(index) for action in actions[index]]


def _reply(sentences: list[Sentence], index: int) -> list[Sentence]:
    return [sentences[at] for at in replies.reply_to(sentences, index)]


def _quote(sentence: Sentence) -> Quote:
    return {"quote": sentence.quote, "line": sentence.line, "speaker": sentence.speaker}


def _read_decisions(
    sentences: list[Sentence], current: list[int], decided: set[int]
) -> tuple[list[Decision], set[int | None]]:
    """Return the decisions, and the places of the questions that they settle."""
    decisions: dict[str, Decision] = {}
    settled = set()
    for index in current:
        subject = None
        if says_nothing_alone(sentences[index]):
            subject = find_subject(sentences, index, decided)
            settled.add(subject)
        else:
            settled.add(find_question(sentences, index, decided))
        decision = _decision(sentences[index], None if subject is None else sentences[subject])
        decisions[decision["id"]] = decision
    return list(decisions.values()), settled


def _decision(sentence: Sentence, subject: Sentence | None) -> Decision:
    content = f"{sentence.speaker}\n{sentence.line}\n{sentence.quote}"
    return {
        "id": hashlib.sha256(content.encode()).hexdigest()[:12],
        "text": f"{subject.text} {sentence.text}" if subject else sentence.text,
        **_quote(sentence),
        "about": _quote(subject) if subject else None,
    }


def _action(task: Task, sentence: Sentence, request: Sentence | None = None) -> Action:
    asked = _quote(request) if request else None
    return {"text": task.text, "owner": task.owner, "due": task.due, **_quote(sentence), "request": asked}


def _find_actions(
    sentences: list[Sentence], judged: list[int], decided: set[int], people: People
) -> tuple[dict[int, list[Action]], set[int]]:
    """The actions in each sentence, and the requests that somebody took on."""
    actions: dict[int, list[Action]] = {}
    granted: set[int] = set()
    # Backwards, so that a request finds its reply already judged.
    for index in reversed(judged):
        sentence = sentences[index]
        tasks = find_tasks(sentence, people)
        if tasks and narration.is_showing(sentences, index):
            tasks = find_tasks(sentence, people, is_presenting=True)
        tasks = [task for task in tasks if task.owner or index not in decided]
        is_order = any(task.is_order for task in tasks)
        if is_order or is_request(sentence):
            places = replies.reply_to(sentences, index)
            if replies.objects(_reply(sentences, index)):
                continue
            if _grant(sentences, index, places, actions, people, is_order=is_order):
                granted.add(index)
                continue
        if tasks:
            actions[index] = [_action(task, sentence) for task in tasks]
    return actions, granted


def _grant(
    sentences: list[Sentence],
    index: int,
    places: list[int],
    actions: dict[int, list[Action]],
    people: People,
    *,
    is_order: bool,
) -> bool:
    """Record a reply that grants a request, and return whether it did.

    A request is no commitment, but a yes to it is. Record the yes, with what was asked.
    """
    request, reply = sentences[index], [sentences[at] for at in places]
    for at in places:
        for action in actions.get(at, ()):
            topic = topic_of(sentences[at])
            is_same_work = len(topic) <= 2 or topic & topic_of(request)
            if action["owner"] == reply[0].speaker and is_same_work:
                action["request"], action["due"] = _quote(request), action["due"] or find_due(request.text)
                return True
    if is_order or not replies.assents(reply) or places[0] in actions:
        return False
    if narration.is_about_the_call(request.plain):
        return False
    parts = request.text.rstrip("?").split(", ")
    addressed = {people.find(part) for part in (parts[0], *parts[1:2], parts[-1])} - {None}
    if addressed and reply[0].speaker not in addressed:
        return False
    due = find_due(reply[0].text) or find_due(request.text)
    actions[places[0]] = [_action(Task(reply[0].speaker, due, request.text), reply[0], request)]
    return True


def _warn_of_speakers(pieces: list[Piece], *, is_summary: bool) -> list[str]:
    said = [piece for piece in pieces if piece.is_cue] or pieces
    named = [piece.speaker for piece in said if piece.speaker]
    if is_summary:
        reason = "this is a summary that a model wrote. Check its items against the transcript"
    elif said and not named:
        reason = "no line says who is speaking. An action has an owner only where the text names one"
    elif named and all(map(is_generic, named)):
        reason = "the transcript only numbers them. Put their names in, and read it again"
    elif said and said[0].is_cue and len(named) * 2 < len(said):
        reason = "most lines don't say who is speaking. What is promised in those has no owner"
    else:
        return []
    return [f"The speakers couldn't be told: {reason}."]


def _warnings(lines: list[int]) -> list[str]:
    if not lines:
        return []
    return [
        f"Skipped {counted(len(lines), 'passage')} of over {MAX_SENTENCE:,} characters with no full stop, "
        f"the first at line {lines[0]}. Add punctuation to have it read."
    ]
