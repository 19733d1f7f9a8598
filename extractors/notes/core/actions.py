"""Work that somebody took on or was given, with its owner and due date where they were said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from alembic_client.meetings.deadlines import find_due
from alembic_client.meetings.names import People, is_name, is_ordinary
from alembic_client.meetings.patterns import Pattern, words
from extractors.notes.core import doubts, narration, promises, verbs
from extractors.notes.core.decisions import is_placeholder
from extractors.notes.core.replies import FILLER
from extractors.notes.core.sentences import Sentence

_WORD = r"[^\W\d_][\w'\u2019-]*"
_NAME_BEFORE = Pattern(rf"(?:{_WORD} ){{0,4}}{_WORD}$")
_THING = Pattern(r"\w+(?:ing|tion|ment|ware|cao|mento)|(?!james$|charles$|in[eê]s$)\w+[^aious]s|[a-z]*\d\w*")
_DETERMINED = Pattern(
    r"\b(?:the|this|that|an|our|their|of|from|for|with|to|in|d[eoa]|n[oa]|com|para|pel[oa]) $"
)
_OWNER_FIELD = Pattern(
    r"(?i:\b(?:owner|assignee|assigned to|respons[aá]vel|resp\.?):? )"
    r"([^,;.()|:]{1,60}?)(?=[,;.()|]| - | (?i:due|by|prazo|até)|$)"
    r"|(?<!\w)@(\w+(?:[.-]\w+)*)"
)
_OWNER_FIRST = Pattern(
    rf"\[?([^:,\]]{{1,60}}?)(?:\]|:|,| -| to| will| vai| deve| para| fica| {verbs.INFINITIVE_PT}| {verbs.DOES_PT}) "
)
_OWNER_ASIDE = Pattern(r"(?:[(\[]| [-\u2013\u2014] )([^,;.()\[\]]{1,60}?)(?=[,;.)\]]| [-\u2013\u2014] |$)")
_TASK_VERB = Pattern(rf"(?:{verbs.WORK_EN}|{verbs.INFINITIVE_PT}(?<=r))\b")
_CLAUSE_START = Pattern(rf"(?:^|[,;:] | and | e ){FILLER}(?:[oa] )?$")
# "Eu falo com ele" takes on work, and "eu falo ingles" doesn't.
_OBJECT = Pattern(r"\W*$|[-,]| (?:[oa]s?|uma?|d?is[st]o|ess[ea]|est[ea]|d[oa]s?|com|para|pr[ao]|tudo)\b")
_PARTNER = Pattern(rf"({_WORD}) (?:and|e(?: [oa])?) $")
# Products do these as readily as people: "Redis will handle the load".
_IMPERSONAL = Pattern(
    r".* (?:handle|run|work|take|do|make|change|give|get|move|open|close|ship|release|launch)"
)
_NOT_A_NAME = words(r"""\w+(?:ed|ly|ble|ity|ness|ive|ful) wants? try hard easy able ready best better hope aim intent
way ways vote motion consensus effort happy glad nice fine safe likely continue attempt failure""")
# Only people do these, whatever their names end in.
_PERSONAL = Pattern(r"^ (?:will|is going to) (?:talk|speak|ask|draft|investigate|chase|e-?mail)$")
_REFUSED = Pattern(r"\b(?:won't|will not|nao vai|nao vou|no action)\b")
# Spoken Portuguese also denies at the end: "vou enviar nao".
_DENIED_LAST = Pattern(r"(?<! ou)(?<! que)(?<! se) nao\W*$")


@dataclass(slots=True)
class Task:
    owner: str | None
    due: str | None
    text: str
    is_order: bool = False


def find_tasks(sentence: Sentence, people: People, *, is_presenting: bool = False) -> list[Task]:
    if sentence.is_question or sentence.kind not in ("", "action", "decision", "answer"):
        return []
    spoken = list(_spoken_tasks(sentence, people, is_presenting))
    if sentence.kind != "action":
        taken = None if spoken else promises.TAKEN.re.search(sentence.plain)
        if taken and not doubts.is_framed(sentence.plain[max(taken.start() - 20, 0) : taken.start()]):
            return [Task(sentence.speaker, find_due(sentence.text[taken.start() :]), sentence.text)]
        return spoken
    if is_placeholder(sentence.plain) or (not spoken and _REFUSED.re.search(sentence.plain[:40])):
        return []
    if sentence.owner is not None:
        given = people.find(sentence.owner) or sentence.owner or None
        return [Task(given, sentence.due or find_due(sentence.text), sentence.text)]
    if len(spoken) > 1:
        return spoken
    owner = _listed_owner(sentence, people) or (spoken[0].owner if spoken else None)
    return [Task(owner, sentence.due or find_due(sentence.text), sentence.text)]


def is_request(sentence: Sentence) -> bool:
    return sentence.is_question and bool(promises.REQUEST.re.search(sentence.plain))


def _spoken_tasks(sentence: Sentence, people: People, is_presenting: bool) -> Iterator[Task]:
    text, plain = sentence.text, sentence.plain
    cues = [
        cue
        for cue in promises.CUE.re.finditer(plain)
        if cue.lastgroup != "assigned" or (sentence.is_written and _subject(cue, sentence, people))
    ]
    # A sentence with more is a recital, and judging each cue rereads what came before it.
    for start, end in doubts.firm_clauses(plain) if 0 < len(cues) <= 8 else ():
        found = [
            (cue, *subject)
            for cue in cues
            if start <= cue.start() < end and (subject := _subject(cue, sentence, people))
        ]
        # A speaker who stumbles says the same cue twice.
        found = [one for one, after in zip_longest(found, found[1:]) if not after or after[0][0] != one[0][0]]
        if len(found) > 1 and found[0][1] == found[1][1]:
            # "Leave it with me, I'll send it" is one commitment.
            found = found[bool(promises.ACCEPTANCE.re.fullmatch(plain, found[0][2], found[1][2])) :]
        for number, (cue, owner, begins) in enumerate(found):
            before, kind = plain[start:begins], cue.lastgroup or ""
            if (
                doubts.is_framed(before)
                or doubts.is_past(before.rpartition(" and ")[2])
                or doubts.is_habit(before + cue[0])
            ):
                break
            stop = found[number + 1][2] if number + 1 < len(found) else end
            if _DENIED_LAST.re.search(plain, begins, stop):
                continue
            own = text[begins:stop]
            due = find_due(own) or (None if number else _fronted_due(text[start:begins]))
            is_minuted = sentence.is_written and cue[0].startswith(" to ")  # "Rui to send it."
            if kind.endswith("dated") and not (due or is_minuted):
                continue
            if kind not in ("mine", "said") and doubts.is_past(plain[begins:stop]):
                continue
            if not _is_for_later(cue, plain[start:stop], start, bool(due), is_presenting):
                continue
            if kind in ("present", "mine_dated", "theirs_dated") and doubts.is_habit(plain[begins:stop]):
                continue
            if kind == "present" and not due and not _OBJECT.re.match(plain, cue.end()):
                continue
            said = text if len(found) == 1 else re.sub(r",? (?:and|e)(?: [oa])?$|,$", "", own.rstrip())
            yield Task(owner, due, said, is_order=kind.startswith("told"))


def _is_for_later(cue: re.Match[str], clause: str, start: int, is_dated: bool, is_presenting: bool) -> bool:
    verb = next((name for name in ("verb", "offered", "shared_verb") if cue[name]), None)
    if not verb:
        return True
    subject, action = clause[: cue.start(verb) - start][-60:], clause[cue.start(verb) - start :]
    if verb == "verb":
        return narration.is_for_later(subject, action, is_dated=is_dated, is_presenting=is_presenting)
    if is_dated or not cue[0].startswith(("we", "i", "some", "let", "happy")):
        return True
    # "We need to" and "we'll" mostly describe a plan that is nobody's task.
    is_wish = verb == "shared_verb" and not cue[0].startswith(("we'll", "we will"))
    return not is_wish and not is_presenting and narration.is_follow_up(action)


def _fronted_due(before: str) -> str | None:
    """Return a due date that opens the sentence, as in "By Friday, I'll send it".

    A day inside an earlier statement belongs to that one.
    """
    due = find_due(before)
    return due if due and len(before.replace(due, "").split()) <= 2 else None


def _subject(cue: re.Match[str], sentence: Sentence, people: People) -> tuple[str | None, int] | None:
    """The owner and where the statement begins, or None if it is about no person."""
    if cue.lastgroup == "noted":
        return (sentence.speaker, 0) if sentence.is_written and sentence.speaker else None
    if cue.lastgroup in ("said", "offer", "mine", "present", "mine_dated"):
        return sentence.speaker, cue.start()
    if cue.lastgroup in ("shared", "shared_dated"):
        return None, cue.start()
    if cue.lastgroup == "assigned" and people.find(cue[0].rpartition(" ")[2]):  # "Ana to Rui"
        return None
    found = _NAME_BEFORE.re.search(sentence.text, max(cue.start() - 60, 0), cue.start())
    parts, kind = found[0].split() if found else [], cue.lastgroup or ""
    for count in range(len(parts), 0, -1):
        said = " ".join(parts[-count:])
        begins = cue.start() - len(said)
        before = sentence.plain[max(begins - 40, 0) : begins]
        owner = people.find(said)
        if kind == "assigned" and not (owner and sentence.is_written and _CLAUSE_START.re.search(before)):
            continue
        if _DETERMINED.re.search(before) and not (owner and before.endswith("that ")):
            continue
        # "I'll ask Rui to send it" commits the speaker, and not Rui.
        if kind.endswith("dated") and not _CLAUSE_START.re.search(before):
            continue
        if not owner and sentence.is_written and before.endswith("@"):
            return said, begins - 1
        opens_with_name = not before and is_name(said) and said.istitle()
        if not owner and opens_with_name and _PERSONAL.re.search(cue[0]):
            return said, begins
        if not owner and not (_is_stranger(said) and _may_name_a_stranger(cue, sentence, before)):
            continue
        partner = _PARTNER.re.search(sentence.text, max(begins - 40, 0), begins)
        is_joint = partner and _CLAUSE_START.re.search(sentence.plain[: partner.start()])
        if partner and is_joint and (people.find(partner[1]) or _is_stranger(partner[1])):
            return sentence.text[partner.start() : cue.start()], partner.start()
        return owner or said, begins
    return None


def _may_name_a_stranger(cue: re.Match[str], sentence: Sentence, before: str) -> bool:
    """Return whether the opening word may name somebody who isn't known.

    Any word has a capital at the start of a sentence, so somebody who never speaks needs a stronger cue.
    """
    if cue.lastgroup == "theirs_dated":
        if cue[0].startswith(" to ") and not find_due(sentence.text):  # "Plan to ship" is no Mr Plan.
            said = sentence.plain[: cue.start()]
            return not (before or _TASK_VERB.re.match(said) or _NOT_A_NAME.re.fullmatch(said))
        return not sentence.speaker or before.endswith(("o ", "a "))
    return cue.lastgroup != "told_dated" and not (
        _IMPERSONAL.re.fullmatch(cue[0]) and not find_due(sentence.text)
    )


def _is_stranger(said: str) -> bool:
    parts = said.split()
    is_known_thing = len(parts) == 1 and _THING.re.fullmatch(said.lower())
    if is_known_thing or said.isupper() or len(parts[0]) == 1:
        return False
    return is_name(said) and not any(map(is_ordinary, parts)) and parts[-1][0].isupper()


def _listed_owner(sentence: Sentence, people: People) -> str | None:
    """The ways that typed minutes name one: `owner: Ana`, `@ana`, `Ana to send` and `send it (Ana)`."""
    text = sentence.text
    if field := _OWNER_FIELD.re.search(text):
        said = (field[1] or field[2]).strip()
        if field[2] or people.find(said) or _is_stranger(said):
            return people.find(said) or said
    if (first := _OWNER_FIRST.re.match(sentence.plain)) and not _TASK_VERB.re.match(first[1]):
        said = re.sub("^[OA] ", "", text[slice(*first.span(1))])
        if people.find(said) or (said.strip() and _is_stranger(said)):
            return people.find(said) or said
    for aside in _OWNER_ASIDE.re.findall(text):
        if owner := people.find(aside):
            return owner
        may_be_stranger = not people.names and aside.strip()
        if may_be_stranger and _is_stranger(aside) and not find_due(f"by {aside}"):
            return str(aside)
    return None
