import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from alembic_client.cli.options import Agent, Json, Project, Write
from alembic_client.cli.output import emit, emit_import, note, progress_bar, table
from alembic_client.files.inputs import walk
from alembic_client.files.jsonl import parse_json
from alembic_client.text import counted, printable, quoted, shorten
from alembic_site.cli.erasure import KeepShared, WithShared, choose_shared, finish_erasure
from alembic_site.cli.options import Folder, Group, Limit, Reason, export
from alembic_site.cli.projects import name_question
from foundation.accounts.actors import COMMAND_LINE
from memory import logs, queries, services
from memory.core.cues import describe_cues, list_cues
from memory.core.records import Origin, Status, Store, searchable_texts
from memory.cues import services as cues
from memory.cues.trials import CueTrial
from memory.documents.adrs import write_adr
from memory.models import Record
from memory.search.embedding import explain_index
from memory.search.hits import NOTHING_CLOSE, group_by_session, is_nothing_close
from memory.shapes import held_out, record_out, retraction_out, shown_record_out, warning_out
from memory.spaces.shares import share_record
from operations.erasure.services import erase_record

commands = Group("Add, find, retract, export and import records.")
Ident = Annotated[str, typer.Argument(metavar="ID")]
AnyStatus = Annotated[Status | None, typer.Option(case_sensitive=False)]


def emit_records(as_json: bool, records: Iterable[Record], *, is_search: bool = False) -> None:
    found = list(records)
    groups = group_by_session(found) if is_search else [[record] for record in found]
    has_projects = any(record.project for record in found)
    rows = (
        (
            r.ident,
            f"{r.at:%Y-%m-%d}",
            r.store,
            r.origin,
            "outdated" if r.is_outdated and not r.is_withdrawn else r.status,
            *([r.project or "-"] if has_projects else []),
            ("(same session) " if place else "")
            + (f"{shorten(r.text, 40)} > {r.best_actions[0].line}" if r.best_actions else r.text),
        )
        for group in (() if as_json else groups)
        for place, r in enumerate(group)
    )
    headings = ["Id", "Date", "Store", "Origin", "Status"]
    if has_projects:
        headings.append("Project")
    text = table((*headings, "Text"), rows, "No records.")
    if is_nothing_close(found):
        text = f"{NOTHING_CLOSE}\n{text}"
    for record in found:
        for old in record.fit.replaced:
            text += f"\n{record.ident} replaced {quoted(old.text)}."
            if old.reason:
                text += f" Why: {shorten(printable(old.reason), 300)}"
    emit(as_json, [record_out(record) for record in found], text)


def emit_written(as_json: bool, data: Mapping[str, object], text: str, written: object) -> None:
    warning = warning_out(written)
    emit(as_json, {**data, **warning}, text)
    if warning:
        note(f"Warning: {warning['warning']}")


def _store_commands(store: Store) -> Group:
    group = Group(f"Add to the {store} store, or list it.")

    @group.command()
    def add(
        space: Agent,
        record: Annotated[
            str, typer.Option(help="The record as JSON, or - for JSON Lines on standard input.")
        ],
        as_json: Json = False,
    ) -> None:
        """Add a record, or many: all of them or none."""
        if record == "-":
            records = list(services.read_records(sys.stdin.buffer))
            new = services.add_records(actor=COMMAND_LINE, store=store, space=space, records=records)
            emit_written(
                as_json, {"new": new}, f"Added {counted(new, 'record')}.", [one for _, one in records]
            )
        else:
            given = parse_json(os.fsencode(record))
            added = services.add_record(actor=COMMAND_LINE, store=store, space=space, record=given)
            emit_written(as_json, record_out(added), f"Added {added.ident}.", given)

    @group.command("list")
    def list_(
        space: Agent,
        limit: Limit = 20,
        origin: Annotated[Origin | None, typer.Option(case_sensitive=False)] = None,
        status: AnyStatus = None,
        project: Project = "",
        as_json: Json = False,
    ) -> None:
        """List records, newest first."""
        emit_records(
            as_json,
            queries.list_records(
                actor=COMMAND_LINE,
                space=space,
                store=store,
                origin=origin,
                status=status,
                project=name_question(project),
            )[: limit or None],
        )

    return group


for _store in Store:
    commands.add_typer(_store_commands(_store), name=_store)


# A query such as "-rf flag" is not an option.
@commands.command(context_settings={"ignore_unknown_options": True})
def search(
    query: str,
    space: Agent,
    store: Annotated[Store | None, typer.Option(case_sensitive=False)] = None,
    status: AnyStatus = None,
    project: Project = "",
    limit: Limit = 10,
    as_json: Json = False,
) -> None:
    """Search, best first. A replaced record leads to the current one. Others that were withdrawn need --status."""
    if not as_json and (remark := explain_index()):
        note(remark)
    emit_records(
        as_json,
        queries.search_records(
            query,
            actor=COMMAND_LINE,
            space=space,
            store=store,
            status=status,
            project=name_question(project),
            limit=limit or 2**31,
        ),
        is_search=True,
    )


@commands.command()
def show(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Show a record with its history."""
    found = queries.get_record(space, ident, COMMAND_LINE)
    record = shown_record_out(found, COMMAND_LINE)
    fields = [
        f"{key}: {'; '.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in record.items()
        if key not in ("history", "when", "held", "cue_history")
    ]
    fields += list_cue_lines(record.get("when", {}))
    fields += [f"Held. {line}" for line in list_cue_lines(record.get("held", {}))]
    fields += [f"Cues or pin set at {one['at']} by {one['author']}" for one in record.get("cue_history", ())]
    history = table(
        ("When", "Status", "By", "Reason"),
        [(e["at"], e["status"], e["author"], e["reason"]) for e in record["history"]],
    )
    emit(as_json, record, "\n".join([*fields, "", history]).strip())


@commands.command()
def adr(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Print a decision that stands as an ADR, for the repository."""
    written = write_adr(queries.get_record(space, ident, COMMAND_LINE))
    emit(as_json, written, written["text"].rstrip())


@commands.command()
def cue(
    ident: Ident,
    space: Agent,
    when: Annotated[str, typer.Option(metavar="JSON", help="Its cues. {} removes them all.")],
    as_json: Json = False,
) -> None:
    """Put these cues in the place of all of a record's."""
    record = cues.set_cues(actor=COMMAND_LINE, space=space, ident=ident, when=parse_json(os.fsencode(when)))
    emit(as_json, record_out(record), "\n".join(list_cue_lines(record.when or {})) or f"{ident} has no cues.")
    for trial in cues.try_cues(record, COMMAND_LINE):
        if trial["often"]:
            note(f"Warning: {describe_trial(trial)}")


@commands.command("try")
def try_(
    ident: Ident,
    space: Agent,
    when: Annotated[str, typer.Option(metavar="JSON", help="Cues to try in place of its own.")] = "",
    as_json: Json = False,
) -> None:
    """Show which stored commands a record's command cues would have stopped. Nothing changes."""
    record = queries.get_record(space, ident, COMMAND_LINE)
    trials = cues.try_cues(record, COMMAND_LINE, parse_json(os.fsencode(when)) if when else None)
    emit(as_json, trials, "\n".join(map(describe_trial, trials)) or "There is no command cue to try.")


def list_cue_lines(when: Mapping[str, Any]) -> list[str]:
    return [f"{label}: {'; '.join(map(printable, some))}" for _, label, some in describe_cues(when)]


def describe_trial(trial: CueTrial) -> str:
    share = f"{trial['stopped']:,} of {trial['commands']:,}"
    summary = f"{quoted(trial['cue'])} would have stopped {share} stored commands."
    if trial["often"]:
        summary += " That is often."
    return "\n  ".join([summary, *(shorten(one["command"], 200) for one in trial["examples"])])


@commands.command()
def pin(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Put a record first in the brief that a coding agent starts with."""
    record = cues.set_pin(actor=COMMAND_LINE, space=space, ident=ident, is_pinned=True)
    emit(as_json, record_out(record), f"Pinned {ident}.")


@commands.command()
def unpin(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Let a record's worth decide whether it is in the brief."""
    record = cues.set_pin(actor=COMMAND_LINE, space=space, ident=ident, is_pinned=False)
    emit(as_json, record_out(record), f"Unpinned {ident}.")


@commands.command()
def retract(ident: Ident, space: Agent, reason: Reason, as_json: Json = False) -> None:
    """Keep a record out of every new prompt. It stays in the history."""
    record = services.retract_record(actor=COMMAND_LINE, space=space, ident=ident, reason=reason)
    retracted = retraction_out(record, COMMAND_LINE)
    seen = (
        f" It was seen by these runs: {', '.join(map(str, retracted['runs']))}." if retracted["runs"] else ""
    )
    kept_out = len(retracted.get("write_backs", ()))
    along = f" So does what may repeat it: {counted(kept_out, 'write-back')}." if kept_out else ""
    emit(as_json, retracted, f"Retracted {record.ident}, which stays out of new prompts.{along}{seen}")


@commands.command()
def share(
    ident: Ident, space: Agent, to: Annotated[str, typer.Option(metavar="SPACE")], as_json: Json = False
) -> None:
    """Hand a written or approved record over to another space, with its quote."""
    copy = share_record(actor=COMMAND_LINE, space=space, ident=ident, to=to)
    emit(as_json, record_out(copy), describe_copy(copy))


def describe_copy(copy: Record) -> str:
    words = [
        *searchable_texts(copy.text, copy.data),
        *(one["quote"] for one in copy.quotes),
        *list_cues(copy.when or {}, *held_out(copy).values()),
        *filter(None, [copy.project]),
    ]
    return "\n  ".join([f"{copy.space} has it as {copy.ident}, with these words:", *words])


@commands.command()
def erase(
    ident: Ident,
    space: Agent,
    reason: Reason,
    keep_shared: KeepShared = False,
    with_shared: WithShared = False,
    as_json: Json = False,
) -> None:
    """Remove a record's text for good, wherever it was copied."""
    shared = choose_shared(keep_shared, with_shared)
    job = erase_record(
        actor=COMMAND_LINE, space=space, ident=ident, reason=reason, shared=shared, inline=True
    )
    finish_erasure(job, as_json)


@commands.command()
def supersede(
    ident: Ident,
    space: Agent,
    record: Annotated[str, typer.Option(help="The new record as JSON.")] = "",
    by: Annotated[str, typer.Option(metavar="ID", help="Or a record that is stored already.")] = "",
    reason: Reason = "",
    as_json: Json = False,
) -> None:
    """Put another record in this one's place."""
    if bool(record) == bool(by):
        raise typer.BadParameter("Give either --record or --by.")
    if by:
        old = services.mark_superseded(actor=COMMAND_LINE, space=space, ident=ident, by=by, reason=reason)
        return emit(as_json, record_out(old), f"{by} now stands in the place of {ident}.")
    given = parse_json(os.fsencode(record))
    new = services.supersede_record(actor=COMMAND_LINE, space=space, ident=ident, record=given, reason=reason)
    news = f"{new.ident} now stands in the place of {ident}."
    if queries.get_record(space, ident, COMMAND_LINE).when and "when" not in record_out(new):
        news += " It has none of the old record's cues. Give it some with `alembic memory cue`."
    return emit_written(as_json, record_out(new), news, given)


@commands.command("export")
def export_(folder: Folder, as_json: Json = False) -> None:
    """Write the five logs."""
    export(logs.export_logs(COMMAND_LINE), folder, as_json)


@commands.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder or a zip of logs.")],
    write: Write = False,
    as_json: Json = False,
) -> None:
    """Read the five logs. Good lines are taken even if others are refused."""
    with progress_bar() as progress:
        report = logs.import_logs(actor=COMMAND_LINE, files=walk(folder), write=write, progress=progress)
    changes = f"{report['new']:,} new, {report['updated']:,} with a newer status or cues"
    text = f"Read {counted(report['records'], 'record')}: {changes}."
    emit_import(as_json, report, text, failed=bool(report["problems"]))
