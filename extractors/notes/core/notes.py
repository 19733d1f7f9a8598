"""A meeting's notes. These dictionaries are the JSON."""

import hashlib
import re

from typing_extensions import TypedDict

from extractors.notes.core import replies
from extractors.notes.core.actions import Task, find_tasks, is_request
from extractors.notes.core.deadlines import find_due
from extractors.notes.core.decisions import is_decision
from extractors.notes.core.names import People, is_name
from extractors.notes.core.questions import Answers, is_raised, topic_of
from extractors.notes.core.sentences import MAX_SENTENCE, Sentence, read_sentences
from extractors.notes.core.transcript import read_pieces
from foundation.core.text import counted


class Quote(TypedDict):
    quote: str
    line: int
    speaker: str | None


class Question(Quote):
    text: str


class Decision(Quote):
    id: str
    text: str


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
    warnings: list[str]


def extract_notes(text: str) -> Notes:
    pieces = read_pieces(text)
    everything = read_sentences(pieces)
    sentences = [one for one in everything if len(one.quote) <= MAX_SENTENCE]
    listed = (name for one in sentences if one.kind == "people" for name in _names_in(one.text))
    people = People((piece.speaker for piece in pieces if piece.speaker), listed)
    judged = [
        index
        for index, one in enumerate(sentences)
        if (" " in one.quote or one.kind) and not replies.is_taken_back(sentences, index)
    ]
    decided = [index for index in judged if is_decision(sentences, index)]
    actions, granted = _find_actions(sentences, judged, set(decided), people)
    answers = Answers(sentences, {*decided, *actions}, decided)
    raised = (index for index in judged if index not in granted and is_raised(sentences[index]))
    return {
        "participants": people.names,
        "decisions": list({one["id"]: one for one in (_decision(sentences[at]) for at in decided)}.values()),
        "actions": [action for index in sorted(actions) for action in actions[index]],
        "questions": [
            {"text": sentences[at].text, **_quote(sentences[at])}
            for at in raised
            if not answers.exist_for(at)
        ],
        "warnings": _warnings([one.line for one in everything if len(one.quote) > MAX_SENTENCE]),
    }


def _names_in(text: str) -> list[str]:
    names = (name.strip(" .") for name in re.split(r"[,;]| and | e | & ", re.sub(r"\([^()]*\)", "", text)))
    return [name for name in names if is_name(name)]


def _reply(sentences: list[Sentence], index: int) -> list[Sentence]:
    return [sentences[at] for at in replies.reply_to(sentences, index)]


def _quote(sentence: Sentence) -> Quote:
    return {"quote": sentence.quote, "line": sentence.line, "speaker": sentence.speaker}


def _decision(sentence: Sentence) -> Decision:
    content = f"{sentence.speaker}\n{sentence.line}\n{sentence.quote}"
    return {
        "id": hashlib.sha256(content.encode()).hexdigest()[:12],
        "text": sentence.text,
        **_quote(sentence),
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
        tasks = [task for task in find_tasks(sentence, people) if task.owner or index not in decided]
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
    """A request is no commitment, but a yes to it is. Record the yes, with what was asked."""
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
    parts = request.text.rstrip("?").split(", ")
    addressed = {people.find(part) for part in (parts[0], *parts[1:2], parts[-1])} - {None}
    if addressed and reply[0].speaker not in addressed:
        return False
    due = find_due(reply[0].text) or find_due(request.text)
    actions[places[0]] = [_action(Task(reply[0].speaker, due, request.text), reply[0], request)]
    return True


def _warnings(lines: list[int]) -> list[str]:
    if not lines:
        return []
    return [
        f"Skipped {counted(len(lines), 'passage')} of over {MAX_SENTENCE:,} characters with no full stop, "
        f"the first at line {lines[0]}. Add punctuation to have it read."
    ]
