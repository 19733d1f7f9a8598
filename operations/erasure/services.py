"""An erasure hides its text at once. Its job then scrubs the copies, in short steps that are safe to repeat."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import F, Model, Q, QuerySet
from django.utils import timezone
from more_itertools import chunked

from alembic_client.errors import Conflict, Invalid
from alembic_client.names import ERASED
from alembic_client.sync import clear_copies
from alembic_client.text import clean, counted
from conversations.models import Conversation, Message, Segment, Turn
from distillation.models import Claim
from employees.models import Run
from foundation.accounts import audit
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.accounts.models import Role
from foundation.db import OUTAGES, any_of, scan
from foundation.gateway.models import Call
from foundation.jobs.lease import Lease
from foundation.jobs.models import OPEN_STATES, Job, JobState, RememberedRequest
from foundation.jobs.runner import carry_out
from foundation.jobs.services import create_job, get_job, is_worker_alive, queue_again, recover_jobs
from foundation.uploads.models import Chunk, UploadedFile
from memory import index, storage
from memory.access import closed_spaces, confine, memory_lock, private_spaces
from memory.actions import unindex_actions
from memory.anchors.work import keep_work
from memory.core.records import Origin, Store
from memory.erasure.copies import Copies, find_copies
from memory.erasure.eraser import Eraser
from memory.erasure.reach import SharedChoice, decide_fates, find_reach
from memory.erasure.survivors import hand_back, requote
from memory.erasure.tombstones import EXPIRED, Purge, erase_derived, erase_records
from memory.models import (
    AgentReport,
    Comment,
    CueSet,
    Event,
    Grounding,
    GroundingEvent,
    Record,
    RecordQuerySet,
    Remnant,
    Rewrite,
    Session,
    TurnAction,
)
from memory.projects.models import Project, ProjectName
from memory.projects.placements import forget_unused
from memory.queries import get_record, has_brought
from memory.reports.services import strike_reasons
from memory.search.models import Vector
from memory.shapes import Reference, reference_out
from memory.spaces.models import Share
from memory.storage import MAX_REASON
from operations.erasure import files
from operations.erasure.chats import require_no_chat_using, scrub_conversations
from operations.erasure.choosing import ChoiceNeeded
from operations.erasure.runs import require_no_run_using, scrub_runs
from operations.erasure.sessions import hide_session, hide_title, read_details, scrub_sessions
from operations.erasure.typed import find_skills, find_typed
from sessions.reimport import list_same_words
from sessions.services import get_session

KIND = "erasure.purge"
RETRY_AFTER = timedelta(minutes=10)


class ErasureReport(Copies):
    records: int
    derived: int
    """Those of `records` that went as copies: claims, write-backs and proposals."""
    runs: int
    chats: int
    kept: list[Reference]
    """Shared and approved records that the person chose to keep, with their quotes."""
    requoted: list[Reference]
    """They lost their quotes of the text, and stay on another session's, or as a colleague's own words."""
    skills: list[str]
    """The names of those that still hold the text."""
    unsearched_spaces: int
    """How many private spaces the person can't read, and so were not searched for other records."""


@dataclass(frozen=True)
class _Order:
    """What a person asks of an erasure, besides which records it names."""

    actor: Actor
    reason: str
    shared: SharedChoice | None
    inline: bool
    expired_in: str = ""


def erase_record(
    *,
    actor: Actor,
    space: str,
    ident: str,
    reason: str,
    shared: SharedChoice | None = None,
    inline: bool = False,
) -> Job:
    order = _Order(actor, _check(actor, reason), shared, inline)
    with memory_lock():
        record = get_record(space, ident, actor)
        require_right(actor, record)
        named = _named(actor, record)
        for one in named:
            hide_title(one)
        return _hide(order, [record.space], f"Erase {record.space}'s record {record.ident}", named)


def erase_many(
    *,
    actor: Actor,
    records: Collection[Record],
    reason: str,
    shared: SharedChoice | None = None,
    inline: bool = False,
) -> Job:
    """Erase several records in one job. Those that were erased or moved meanwhile are left out."""
    actor.require(Role.ADMIN, "erase many records at once")
    order = _Order(actor, _check(actor, reason), shared, inline)
    spaces = sorted({record.space for record in records})
    with memory_lock():
        chosen = Record.objects.visible_to(actor).filter(
            pk__in=any_of(record.pk for record in records), space__in=spaces, erasure=None
        )
        keys = set()
        for record in scan(chosen, 20):
            for one in (record, *list_same_words(record)):
                hide_title(one)
                keys.add(one.pk)
        if not keys:
            raise Conflict("Those records were erased or moved already, so nothing more was erased.")
        title = f"Erase {counted(len(keys), 'record')}"
        return _hide(order, spaces, title, Record.objects.filter(pk__in=any_of(keys)))


def erase_session(
    *,
    actor: Actor,
    space: str,
    ident: str,
    reason: str,
    shared: SharedChoice | None = None,
    inline: bool = False,
) -> Job:
    order = _Order(actor, _check(actor, reason), shared, inline)
    with memory_lock():
        session = get_session(space, ident, actor)
        require_right(actor, session)
        title = f"Erase {session.space}'s session {session.ident}"
        job = _hide(order, [session.space], title, _named(actor, session), session)
        hide_session(session)
        return job


def erase_transcripts(author: str, sessions: Sequence[Session], *, inline: bool = False) -> Job:
    """Erase the turns of some of a space's sessions in one job, inside `memory_lock`, and keep what was reviewed.

    A session that is resumed later takes new turns.
    """
    space = sessions[0].space
    turns = Record.objects.filter(
        space=space, session__in=any_of(one.ident for one in sessions), store=Store.TRANSCRIPT
    )
    title = f"Drop {counted(len(sessions), 'old session')} of {space}"
    order = _Order(replace(COMMAND_LINE, name=author), EXPIRED, SharedChoice.KEEP, inline, expired_in=space)
    job = _hide(order, [space], title, turns)
    emptied = Session.objects.filter(pk__in=any_of(one.pk for one in sessions))
    emptied.update(title=ERASED, distilled_turns=F("turns"))
    return job


def list_shared(actor: Actor, subject: Record | Session) -> list[Record]:
    """Return the shared and approved records that erasing this would reach, whoever may read them."""
    return find_reach(_named(actor, subject), subject if isinstance(subject, Session) else None).shared


def require_right(actor: Actor, subject: Record | Session) -> None:
    actor.require(Role.MEMBER, "erase")
    if not (has_brought(actor, subject) or _is_own_claim(actor, subject)):
        actor.require(Role.ADMIN, "erase what someone else brought")
    if isinstance(subject, Record) and _is_also_a_colleagues(actor, subject):
        actor.require(Role.ADMIN, "erase a record that a colleague wrote or shared too")


def _is_own_claim(actor: Actor, subject: Record | Session) -> bool:
    """Whether it is a claim in a private space, from a session that this person brought."""
    if not isinstance(subject, Record) or subject.origin != Origin.DISTILLED:
        return False
    sessions = Session.objects.filter(space=subject.space, ident=subject.session, author=actor.name)
    return subject.space in private_spaces() and sessions.exists()


def _is_also_a_colleagues(actor: Actor, record: Record) -> bool:
    """Whether erasing the record, with the originals that were handed over to it, takes someone else's."""
    originals = find_reach(_named(actor, record)).originals
    if any(one.origin == Origin.WRITTEN and one.author != actor.name for one in (record, *originals)):
        return True
    return Share.objects.filter(original__in=originals).exclude(author__in=(actor.name, "")).exists()


def _named(actor: Actor, subject: Record | Session) -> QuerySet[Record]:
    if isinstance(subject, Record):
        return Record.objects.filter(pk__in=[one.pk for one in (subject, *list_same_words(subject))])
    # A colleague's replacement of a turn is theirs.
    return subject.records if actor.is_admin else subject.records.filter(author=actor.name)


def _check(actor: Actor, reason: str) -> str:
    actor.require(Role.MEMBER, "erase")
    if not 0 < len(reason := clean(reason).strip()) <= MAX_REASON:
        raise Invalid(f"Give a reason of up to {MAX_REASON:,} characters, for the tombstone.", field="reason")
    return reason


def _hide(
    order: _Order, spaces: list[str], title: str, records: QuerySet[Record], session: Session | None = None
) -> Job:
    """Give the records their tombstones, or refuse. Asking again takes up the job of an erasure that was cut short."""
    actor, reach = order.actor, find_reach(records, session)
    fates = decide_fates(reach, order.shared, actor)
    unfinished = Remnant.objects.filter(record__in=records.values("pk")).values_list("job", flat=True).first()
    if unfinished and not (fates.erased or fates.requoted or records.filter(erasure=None).exists()):
        cut_short = Job.objects.filter(pk=unfinished)
        queue_again(cut_short, wake=not order.inline, inline=order.inline)
        return get_job(unfinished, actor)
    if reach.shared and order.shared is None:
        raise ChoiceNeeded(reach.shared, actor)
    require_no_run_using(records, actor)
    require_no_chat_using(records, actor)
    params = Purge(
        author=actor.name,
        reason=order.reason,
        with_shared=order.shared == SharedChoice.ERASE,
        expired_in=order.expired_in,
        kept_keys=[one.pk for one in fates.kept],
    )
    job = create_job(actor=actor, kind=KIND, title=title, params=params, inline=order.inline)
    confine(job, spaces)
    named = "a session" if session else counted(records.count(), "record")
    audit.note(actor.name, "erasure", "ordered", f"{named} in {', '.join(spaces)}, as job {job.pk}")
    for record in fates.kept if order.expired_in else ():
        keep_work(record)
    erase_records(records, job, is_named=True)
    transaction.on_commit(clear_copies, robust=True)
    erase_derived(fates.erased, job, spaces)
    for record, support in fates.requoted.items():
        requote(record, support, read_details(record, support), job)
    for original in fates.handed_back:
        hand_back(original, actor.name)
    return job


def resume_erasures() -> None:
    """Queue the erasures that were left half done, and the rewriting of files that is due.

    One that failed in a worker waits a while, since it may fail again.
    """
    was_cut_short = (
        Q(inline=True) | Q(state=JobState.CANCELLED) | Q(ended_at__lt=timezone.now() - RETRY_AFTER)
    )
    ended = Job.objects.filter(was_cut_short, kind=KIND, state__in=(JobState.FAILED, JobState.CANCELLED))
    queue_again(ended, inline=False)
    files.start_due_rewrite()


def finish_abandoned_erasures() -> str:
    """Finish erasures here and now, for an installation that runs no worker. Return a warning if one remains."""
    recover_jobs()
    unfinished = Job.objects.filter(
        Q(pk__in=Remnant.objects.values("job")) | Q(pk__in=Rewrite.objects.values("job"))
    )
    for job in unfinished.exclude(state__in=(*OPEN_STATES, JobState.DONE)):
        queue_again(Job.objects.filter(pk=job.pk, state=job.state), wake=False, inline=True)
        carry_out(job.pk)
    if Remnant.objects.exists():
        return "an erasure has not finished, so copies of its text remain. See `alembic job list`."
    if is_worker_alive() or not unfinished.filter(state=JobState.DONE).exists():
        return ""
    obstacle = files.rewrite_files(patience=0)
    return obstacle and f"erased text may still be in the database's files. {obstacle}"


def perform(lease: Lease, purge: Purge) -> Mapping[str, object]:
    try:
        report = _purge(lease, purge)
    except OUTAGES as error:
        if not files.is_disk_full(error):
            raise
        raise Conflict(
            f"The text is hidden, but copies of it remain. {files.DISK_FULL} The erasure then goes on by itself."
        ) from error
    lease.renew(note="Rewriting the database's files.", done=0, total=0)
    files.rewrite_or_postpone(lease.job)
    return report


def _purge(lease: Lease, purge: Purge) -> Mapping[str, object]:
    """Take the text out of every table, and note which tables' files are to be rewritten."""
    eraser = Eraser(lease.job)
    if not (report := purge.model_extra):
        runs, chats = _scrub(eraser, lease, purge)
        if not eraser.expired_in:
            strike_reasons(eraser.strike)
        lease.renew(note="Looking for other records with the same words.")
        report = dict(_make_report(eraser, purge, runs, chats))
        purge.tables = _list_tables(eraser, has_runs=bool(runs), has_chats=bool(chats))
        lease.renew(params=report | {"tables": purge.tables})
    for keys in chunked(eraser.gone, storage.BATCH):
        TurnAction.objects.filter(turn__in=keys).delete()
    forget_unused()
    with transaction.atomic():
        eraser.remnants.delete()
        # A job of an earlier release has no list.
        files.note_rewrite(lease.job, purge.tables or connection.introspection.table_names())
    return report


def _list_tables(eraser: Eraser, *, has_runs: bool, has_chats: bool) -> list[str]:
    """Return the tables that held the text, in rows that are gone by now or in older versions of their rows."""
    models: list[type[Model]] = [Record, Remnant, AgentReport, Event, Comment, Vector, Project, ProjectName]
    models += [CueSet, Grounding, GroundingEvent, Job, RememberedRequest, UploadedFile, Chunk]
    if eraser.records.filter(store=Store.TRANSCRIPT).exists():
        models += [Session, TurnAction]
    if eraser.records.exclude(session="").exists():
        models += [Claim, Call]
    if has_runs:
        models += [Run, Call]
    if has_chats:
        models += [Conversation, Turn, Message, Segment, Call]
    return sorted({"memory_index", *(model._meta.db_table for model in models)})


def _scrub(eraser: Eraser, lease: Lease, purge: Purge) -> tuple[set[int], set[int]]:
    """Scrub the copies, and return the keys of the runs and of the chats that held any."""
    if purge.typed_in is None:  # Kept, since a chat that is half scrubbed would not be found again.
        purge.typed_in = find_typed(eraser)
        lease.renew(params=purge.model_dump(mode="json"))
    typed_chats, typed_runs = purge.typed_in
    done: set[int] = set()
    runs, chats = set[int](), set[int]()
    while done != eraser.gone or eraser.busy:  # Runs and chats read each other's write-backs.
        if fresh := eraser.gone - done:
            done |= fresh
            eraser.scrubbed.clear()
            _unindex(eraser, lease, fresh)
            lease.renew(note="Scrubbing distillations, import reports, runs and chats.")
            scrub_sessions(eraser, fresh)
        else:
            if lease.job.inline:  # No sweeper may be running, to notice a turn whose process has died.
                recover_jobs()
            lease.sleep(1, "Waiting for a turn that saw the text to end.")
        eraser.busy.clear()
        runs |= scrub_runs(eraser, typed_runs)
        chats |= scrub_conversations(eraser, typed_chats)
    return runs, chats


def _make_report(eraser: Eraser, purge: Purge, runs: set[int], chats: set[int]) -> ErasureReport:
    actor = eraser.job.actor
    gone = set(eraser.records.visible_to(actor).values_list("pk", flat=True))
    return {
        "records": len(gone),
        "derived": len(gone - eraser.named),
        "runs": Run.objects.visible_to(actor).filter(pk__in=any_of(runs)).count(),
        "chats": Conversation.objects.visible_to(actor).filter(pk__in=any_of(chats)).count(),
        "kept": _list_for_report(eraser.job, Record.objects.filter(pk__in=any_of(purge.kept_keys))),
        "requoted": _list_for_report(eraser.job, Record.objects.filter(requotes__job=eraser.job)),
        "skills": find_skills(eraser),
        "unsearched_spaces": len(closed_spaces(actor)),
        **find_copies(eraser, purge.kept_keys),
    }


def _list_for_report(job: Job, records: RecordQuerySet) -> list[Reference]:
    readable = list(records.visible_to(job.actor).order_by("id").only("space", "ident"))
    confine(job, (one.space for one in readable))
    return [reference_out(one) for one in readable]


def _unindex(eraser: Eraser, lease: Lease, keys: set[int]) -> None:
    for number, records in enumerate(eraser.originals(keys)):
        lease.report(number * storage.BATCH, len(keys), "Removing it from the search index.")
        index.remove_records(records)
        unindex_actions(record.pk for record in records)
