"""Three people share, retract, replace, undo, move, merge and erase in any order, through the API.

Every claim says "Rule wordN holds", so a word tells which claim a text repeats. To run it for longer, set
ALEMBIC_TEST_EXAMPLES.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.conftest import Api
from tests.support.database import empty_tables
from tests.support.factories import START, hire

PEOPLE = ("ali", "bo", "cy")
EXAMPLES = int(os.environ.get("ALEMBIC_TEST_EXAMPLES", "3"))
people, picks = st.sampled_from(PEOPLE), st.integers(0, 30)


def words_in(value):
    return set(re.findall(r"word\d+x", str(value)))


def word_of(record):
    return min(words_in(record["fact"]))


def choose(options, pick):
    return options[pick % len(options)] if options else None


@dataclass
class Story:
    """What has been done with one claim, whichever records hold it."""

    sessions: list[str] = field(default_factory=list)
    hands: set[str] = field(default_factory=set)
    """Who has approved, written or shared it."""
    apart: set[str] = field(default_factory=set)
    """Who may have a private record of it that has nothing to do with the team's."""
    withdrawn_from: set[str] = field(default_factory=set)
    has_changed_project: bool = False
    """The same claim in two projects is two records."""


class Team(RuleBasedStateMachine):
    def __init__(self, work):
        super().__init__()
        empty_tables()
        self.work, self.numbers = work, count()
        self.clients = {name: Api(name, "member") for name in PEOPLE}
        self.spaces = {name: self.post(name, "/me/space")["name"] for name in PEOPLE}
        hire(stores=["semantic", "transcript"], agents=["team", *self.spaces.values()])
        self.stories = defaultdict(Story)
        self.secrets = {}
        """Each private word or name, with the one person who may see it."""
        self.replaced_by = defaultdict(set)
        self.had = dict.fromkeys(PEOPLE, frozenset())
        self.actor, self.may_go = "", set()

    def post(self, who, path, **body):
        """The answer, or None if the act was refused."""
        self.actor = who
        response = self.clients[who].send("POST", path, body)
        assert response.status_code in (200, 201, 202, 403, 409), response.text
        return response.json() if response.status_code < 300 else None

    def read(self, who, path, **query):
        return self.clients[who].read(path, limit=200, **query)["items"]

    def claims(self, who, *statuses):
        records = [one for one in self.read(who, "/memory") if one["store"] == "semantic"]
        return [one for one in records if one["status"] in statuses and "erased" not in one]

    def new_word(self):
        return f"word{next(self.numbers)}x"

    def new_secret(self, who):
        secret = f"secret{next(self.numbers)}x"
        self.secrets[secret] = who
        return secret

    def publish(self, *values):
        for secret in re.findall(r"secret\d+x", str(values)):
            self.secrets.pop(secret, None)

    def withdraw(self, who, record):
        story = self.stories[word_of(record)]
        if len(story.sessions) > 1 and story.has_changed_project:
            story.withdrawn_from = set()
        elif record["agent"] == "team":
            story.withdrawn_from = set(PEOPLE) - story.apart
        elif len(story.sessions) <= 1:
            story.withdrawn_from = set(PEOPLE)
        self.may_go.add(word_of(record))

    @initialize()
    def begin(self):
        for who in PEOPLE:
            self.bring(who, is_private=True, repeats=None)

    @rule(who=people, is_private=st.booleans(), repeats=st.none() | picks)
    def bring(self, who, is_private, repeats):
        """A session with one claim, which may be one that another session has."""
        known = [word for word, story in self.stories.items() if story.sessions]
        word = self.new_word() if repeats is None or not known else choose(known, repeats)
        space, session = self.spaces[who] if is_private else "team", f"s{next(self.numbers)}"
        said = f"We decided that rule {word} holds."
        aside = self.new_secret(who) if is_private else "nothing"
        turns = [
            {"key": f"{session}-{number}", "role": "user", "text": text, "at": START.isoformat()}
            for number, text in enumerate([said, f"By the way, {aside}."])
        ]
        sessions = [
            {"id": session, "source": "claude", "project": f"/srv/p{int(word[4:-1]) % 3}", "turns": turns}
        ]
        assert self.post(who, "/capture/turns", agent=space, sessions=sessions)
        while (request := self.post(who, "/distillations/next", agent=space))["id"]:
            records = [
                {
                    "kind": "semantic",
                    "text": f"Rule {one} holds.",
                    "quote": f"We decided that rule {one} holds.",
                }
                for one in words_in(request["transcript"])
            ]
            reply = {"id": request["id"], "model": "a-model", "reply": {"records": records}}
            assert self.post(who, "/distillations/submit", agent=space, **reply)
        story = self.stories[word]
        story.sessions.append(session)
        story.apart |= {who} if is_private else set()
        story.withdrawn_from = set()  # It has been said again.

    @rule(who=people, pick=picks, shares=st.booleans(), replaces=st.none() | picks)
    def approve(self, who, pick, shares, replaces):
        if not (claim := choose(self.claims(who, "pending"), pick)):
            return
        older = None if replaces is None else choose(self.claims(who, "active", "approved"), replaces)
        share = "team" if shares and claim["agent"] != "team" else ""
        if older and (older["agent"] not in (claim["agent"], share) or word_of(older) == word_of(claim)):
            older = None
        body = {"agent": claim["agent"], "ids": [claim["id"]], "supersedes": [older["id"]] if older else []}
        if self.post(who, "/review/approve", share=share, **body):
            self.stories[word_of(claim)].hands.add(who)
            if share:
                self.note_shared(who, claim)
            if older:
                self.withdraw(who, older)
                self.replaced_by[word_of(claim)].add(word_of(older))

    def note_shared(self, who, record):
        story = self.stories[word_of(record)]
        story.hands.add(who)
        if len(story.sessions) == 1:
            story.apart.discard(who)
        self.publish(record.get("project"))

    @rule(who=people, pick=picks)
    def share(self, who, pick):
        own = [one for one in self.claims(who, "active", "approved", "superseded") if one["agent"] != "team"]
        record = choose(own, pick)
        if record and self.post(who, "/shares", agent=record["agent"], id=record["id"], to="team"):
            self.note_shared(who, record)

    @rule(who=people, pick=picks, replaces=st.booleans())
    def retract_or_replace(self, who, pick, replaces):
        if not (record := choose(self.claims(who, "active", "approved", "superseded"), pick)):
            return
        reason = "No" if record["agent"] == "team" else self.new_secret(who)
        subject = {"agent": record["agent"], "id": record["id"], "reason": reason}
        if replaces:
            word = self.new_word()
            done = self.post(who, "/memory/supersede", record={"fact": f"Rule {word} holds."}, **subject)
            self.stories[word] = Story(hands={who})
        else:
            done = self.post(who, "/memory/retract", **subject)
        if done:
            self.withdraw(who, record)

    @rule(who=people, pick=picks)
    def comment(self, who, pick):
        own = [one for one in self.claims(who, "pending", "approved") if one["agent"] != "team"]
        if record := choose(own, pick):
            self.post(
                who, "/review/comment", agent=record["agent"], id=record["id"], text=self.new_secret(who)
            )

    @rule(who=people, pick=picks)
    def undo(self, who, pick):
        record = choose(self.claims(who, "approved", "superseded"), pick)
        if record and self.post(who, "/review/undo", agent=record["agent"], id=record["id"]):
            story = self.stories[word_of(record)]
            assert who in story.hands
            story.apart.add(who)
            self.may_go.add(word_of(record))
            for word in self.replaced_by[word_of(record)]:
                self.stories[word].withdrawn_from = set()

    @rule(who=people, pick=picks)
    def move(self, who, pick):
        if not (session := choose(self.read(who, "/sessions"), pick)):
            return
        source = session["agent"]
        target = self.spaces[who] if source == "team" else "team"
        records = self.read(who, "/memory", agent=source, session=session["id"])
        if not self.post(who, "/sessions/move", agent=source, ids=[session["id"]], to=target):
            return
        if target == "team":
            self.publish(session, records)
        for word in words_in(records):
            story = self.stories[word]
            if target != "team":
                story.apart.add(who)
                self.may_go |= {word} if story.hands <= {who} else set()
            elif len(story.sessions) == 1:
                story.apart.discard(who)
            else:  # The team may have settled it otherwise, and its turn says it again.
                self.may_go.add(word)
                story.withdrawn_from = set()

    @rule(who=people, pick=picks, into=st.none() | picks)
    def rename_or_merge(self, who, pick, into):
        names = [one["name"] for one in self.read(who, "/projects")]
        if not (name := choose(names, pick)):
            return
        for story in self.stories.values():
            story.has_changed_project = True
        if into is not None:
            self.post(who, "/projects/merge", name=name, into=choose(names, into))
        elif name not in {one.get("project") for one in self.read(who, "/memory", agent="team")}:
            self.post(who, "/projects/rename", name=name, to=self.new_secret(who))

    @rule(who=people, pick=picks, project=picks)
    def set_project(self, who, pick, project):
        record = choose(self.claims(who, "pending", "active", "approved", "superseded"), pick)
        name = choose([one["name"] for one in self.read(who, "/projects")], project)
        if record and name:
            self.stories[word_of(record)].has_changed_project = True
            self.post(who, "/projects/assign", agent=record["agent"], id=record["id"], project=name)

    @rule(who=people, pick=picks, choice=st.sampled_from(["", "keep_shared", "with_shared"]))
    def erase(self, who, pick, choice):
        if not (session := choose(self.read(who, "/sessions"), pick)):
            return
        words = words_in(self.read(who, "/memory", agent=session["agent"], session=session["id"]))
        body = {"agent": session["agent"], "id": session["id"], "reason": "Leaving"}
        if self.post(who, "/erasures/session", **body, **({choice: True} if choice else {})):
            assert self.work().state == "done"
            if choice == "with_shared":
                self.may_go |= words

    def given_to(self, who):
        request = self.clients[who].send("POST", "/employees/ana/dry-run", {"goal": "Which rule holds?"})
        return request.json()["request"]

    @invariant()
    def promises_hold(self):
        for who in PEOPLE:
            given, records = self.given_to(who), self.read(who, "/memory")
            withdrawn = {word for word, story in self.stories.items() if who in story.withdrawn_from}
            assert words_in(given) & withdrawn == set(), f"{who} is given what was withdrawn"

            claims = [one for one in records if one["store"] == "semantic"]
            has = {word_of(one) for one in claims if one["status"] in ("active", "approved")}
            assert self.had[who] - has - self.may_go == set(), f"{self.actor} took a record from {who}"
            self.had[who] = has

            shown = [given, records, *(self.read(who, path) for path in ("/sessions", "/projects", "/jobs"))]
            shown += [
                self.clients[who].read("/memory/record", agent="team", id=one["id"])
                for one in claims
                if one["agent"] == "team"
            ]
            secrets = {secret for secret, owner in self.secrets.items() if owner != who}
            assert set(re.findall(r"secret\d+x", str(shown))) & secrets == set(), f"{who} sees a secret"
        self.may_go = set()


def test_nothing_withdrawn_is_given_no_record_is_taken_and_nothing_private_shows(work):
    chosen = settings(max_examples=EXAMPLES, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Team(work), settings=chosen)
