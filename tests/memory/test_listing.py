from datetime import timedelta

from foundation.accounts.actors import COMMAND_LINE
from memory.core.records import Status
from memory.queries import list_records, page_records
from memory.review.queue import measure_backlog
from memory.review.services import judge
from memory.review.undo import undo_verdict
from tests.support.factories import START, propose, remember


def walk(**filters):
    page = page_records(None, 3, actor=COMMAND_LINE, **filters)
    records = list(page.rows)
    while page.next:
        page = page_records(page.next, 3, actor=COMMAND_LINE, **filters)
        records += page.rows
    return records


def test_an_agents_pages_merge_its_stores_in_order():
    for n in range(14):
        at = START + timedelta(days=n * 5 % 7)
        remember("Text.", store="semantic" if n % 4 else "transcript", at=at.isoformat())
    remember("Not hers.", agent="bob")

    assert walk(space="ana") == list(list_records(actor=COMMAND_LINE, space="ana"))
    assert len(walk(space="ana")) == 14


def test_lists_by_status_follow_verdicts_and_their_undoing():
    records = [propose(f"Fact {n}.", ident=f"p{n}") for n in range(8)]

    judge(actor=COMMAND_LINE, space="ana", idents=["p0", "p1"], verdict=Status.REJECTED)
    undo_verdict(actor=COMMAND_LINE, space="ana", ident="p1")

    assert walk(status=Status.PENDING) == records[:0:-1]
    assert walk(status=Status.REJECTED) == records[:1]
    assert measure_backlog(actor=COMMAND_LINE).count == 7
