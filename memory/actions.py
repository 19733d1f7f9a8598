"""Keeping turns' actions, and their entries in the search index."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Q, QuerySet
from more_itertools import chunked

from alembic_client.histories.actions import Action, choose_best, entry_of
from alembic_client.names import ERASED
from alembic_client.terms import index_terms, query_terms
from foundation.db import any_of, scan
from memory import index
from memory.core.records import Store
from memory.models import Record, TurnAction
from memory.search import queue
from memory.search.groups import term_prefix
from memory.search.vectors import QueryVector

_ACTION_FIELDS = ("tool", "input", "description", "failed", "error")
_INSERT = f"""
    INSERT INTO memory_action (turn_id, number, {", ".join(_ACTION_FIELDS)}, commits, is_indexed)
    VALUES ({", ".join(["%s"] * 9)})
"""


class ActionCount(NamedTuple):
    """How many actions a turn has, how many of them failed, and how many made a commit."""

    actions: int = 0
    failed: int = 0
    committing: int = 0


def count_actions(turns: Iterable[int]) -> dict[int, ActionCount]:
    rows = TurnAction.objects.filter(turn__in=any_of(turns)).order_by().values("turn")
    counted = rows.annotate(
        all=Count("pk"),
        failures=Count("pk", filter=Q(failed=True)),
        committing=Count("pk", filter=~Q(commits="")),
    )
    return {
        turn: ActionCount(*counts)
        for turn, *counts in counted.values_list("turn", "all", "failures", "committing")
    }


def add_actions(space: str, sessions: Iterable[Mapping[int, Sequence[Action]]]) -> None:
    """Store and index the actions that are new.

    Call this inside `memory_lock`. Each session gives all the actions of some turns, by their keys.

    A source only grows: by further actions, and by the news that one has failed or made a commit.
    """
    sessions, rows, entries = list(sessions), [], []
    stored = count_actions(turn for turns in sessions for turn in turns)
    prefix = term_prefix(space, Store.TRANSCRIPT)
    for turns in sessions:
        seen: set[str] = set()
        for turn, actions in turns.items():
            known, failed, committing = stored.get(turn, ActionCount())
            if known and sum(action.failed for action in actions[:known]) > failed:
                _note_failures(turn, actions)
            if known and sum(bool(action.commits) for action in actions[:known]) > committing:
                _note_commits(turn, actions[:known])
            for number, action in enumerate(actions):
                words = action.words if action.is_telling else ""
                is_indexed = bool(words) and words not in seen
                seen.add(words)
                if number >= known:
                    rows.append(
                        (
                            turn,
                            number,
                            action.tool,
                            action.input,
                            action.description,
                            action.failed,
                            action.error,
                            " ".join(action.commits),
                            is_indexed,
                        )
                    )
                    if is_indexed:
                        entries.append((entry_of(turn, number), index_terms(prefix, words)))
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT, rows)
    index.add_entries(entries)


def _note_failures(turn: int, actions: Sequence[Action]) -> None:
    failures = [number for number, action in enumerate(actions) if action.failed]
    for row in TurnAction.objects.filter(turn=turn, number__in=any_of(failures), failed=False):
        if row.tool == actions[row.number].tool:
            one = TurnAction.objects.filter(pk=row.pk)
            index.remove_entries(_entries(one))
            one.update(failed=True, error=actions[row.number].error, is_indexed=True)
            index.add_entries(_entries(one))
    queue.forget([turn])


def _note_commits(turn: int, actions: Sequence[Action]) -> None:
    for number, action in enumerate(actions):
        if action.commits:
            row = TurnAction.objects.filter(turn=turn, number=number, tool=action.tool, commits="")
            row.update(commits=" ".join(action.commits))


def drop_actions(turn: int, kept: int) -> None:
    """Remove all but a turn's first actions, inside `memory_lock`."""
    rest = TurnAction.objects.filter(turn=turn, number__gte=kept)
    index.remove_entries(_entries(rest))
    rest.delete()
    queue.forget([turn])


def index_actions(turns: QuerySet[Record]) -> None:
    for some in chunked(
        _entries(TurnAction.objects.filter(turn__in=turns.exclude(text=ERASED).values("pk"))), 1000
    ):
        index.add_entries(some)


def unindex_actions(turns: Iterable[int]) -> None:
    """Remove these turns' actions from the search index. It is safe to repeat."""
    index.remove_entries(_entries(TurnAction.objects.filter(turn__in=any_of(turns))))


def _entries(actions: QuerySet[TurnAction]) -> Iterator[tuple[int, str]]:
    rows: Any = actions.filter(is_indexed=True).values_list("turn", "number", "turn__space", *_ACTION_FIELDS)
    for turn, number, space, *fields in scan(rows, 1000):
        yield entry_of(turn, number), index_terms(term_prefix(space, Store.TRANSCRIPT), Action(*fields).words)


def read_actions(turns: Iterable[int]) -> dict[int, list[Action]]:
    """Return each turn's actions, by its key.

    Pass only turns that the caller may read, and that are not erased.
    """
    actions: dict[int, list[Action]] = {}
    if keys := list(turns):
        among = any_of(keys)
        with connection.cursor() as cursor:  # By hand, since every search asks.
            cursor.execute(
                f"SELECT turn_id, {', '.join(_ACTION_FIELDS)}, commits FROM memory_action "
                f"WHERE turn_id IN ({among.sql}) ORDER BY turn_id, number",
                among.params,
            )
            for turn, tool, given, description, failed, error, commits in cursor.fetchall():
                action = Action(tool, given, description, bool(failed), error, tuple(commits.split()))
                actions.setdefault(turn, []).append(action)
    return actions


def attach_best_actions(records: Sequence[Record], query: str) -> None:
    turns = [one for one in records if one.store == Store.TRANSCRIPT]
    actions = read_actions(one.pk for one in turns if one.text != ERASED)
    question = QueryVector.of(query) if actions else None
    cosines: dict[int, dict[int, float]] = {key: {} for key in actions}
    for near in question.measure(actions) if question else ():
        if near.action is not None:
            cosines[near.record][near.action] = near.cosine
    chosen = choose_best(list(actions.values()), query_terms(query), list(cosines.values()))
    best = dict(zip(actions, chosen, strict=True))
    for turn in turns:
        turn.best_actions = [actions[turn.pk][place] for place in best.get(turn.pk, ())]
