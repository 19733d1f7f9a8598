from typing import Annotated

import typer

from alembic_client.cli.options import Agent, Json, Project
from alembic_client.cli.output import emit, table
from alembic_client.text import clean, counted, shorten
from alembic_site.cli.memory import Ident, describe_copy, emit_written, list_cue_lines
from alembic_site.cli.options import Group, Limit, Reason
from alembic_site.cli.projects import Everywhere, name_choice, name_project
from distillation.rescue import rescue as rescue_claim
from distillation.services import drop_rates, list_dropped
from distillation.shapes import claim_out
from distillation.skill_drafts import draft_skill
from foundation.accounts.actors import COMMAND_LINE
from memory.core.quoting import Backing, name_speaker
from memory.core.records import DETAIL_KEYS, Origin, Status
from memory.cues import services as cues
from memory.documents.written import find_written
from memory.models import Record, Session
from memory.queries import get_record, list_replaced_by
from memory.review import services
from memory.review.queue import Queue, list_pending
from memory.review.replacements import find_replaced
from memory.review.undo import undo_verdict
from memory.shapes import approval_out, held_out, queued_out, record_out, shown_record_out

commands = Group("Judge what models have distilled or proposed.")
Idents = Annotated[list[str], typer.Argument(metavar="ID...")]
Filter = Annotated[str, typer.Option()]
Older = Annotated[
    list[str] | None,
    typer.Option("--supersedes", "--replace", metavar="ID", help="An older record that it replaces."),
]
KeepOlder = Annotated[
    bool, typer.Option("--keep-older", help="Leave the record that a proposal would replace.")
]
Other = Annotated[str, typer.Argument(metavar="OTHER")]
OtherSpace = Annotated[str, typer.Option(metavar="SPACE", help="The other record's, if it is another.")]
Wording = Annotated[str, typer.Option()]


def _as_filter(project: str) -> str:
    """A session's own folder selects just that folder, as it always has."""
    is_folder = project and Session.objects.visible_to(COMMAND_LINE).filter(folder=clean(project)).exists()
    return project if is_folder else name_project(project)


def _choose_older(supersedes: list[str] | None, keep_older: bool) -> list[str] | None:
    return supersedes or ([] if keep_older else None)


def _describe_replaced(record: Record) -> str:
    older = find_replaced(record, COMMAND_LINE)
    return f"\n  It would replace {older.ident}: {shorten(older.text, 1000)}" if older else ""


def _describe_documents(record: Record) -> str:
    lines = [f"The ADR's status: {record.data['adr_status']}"] if "adr_status" in record.data else []
    if written := find_written(record, COMMAND_LINE):
        lines.append(f"It seems to be written in {written.passage.data['document']} already.")
    return "".join(f"\n  {line}" for line in lines)


def _join(value: str | list[str]) -> str:
    return shorten(value if isinstance(value, str) else "; ".join(value), 1000)


def describe_claim(record: Record) -> str:
    """Return all that a reviewer must see of a claim, as indented lines to go under a heading."""
    return (
        f"\n  {shorten(record.text, 1000)}"
        + "".join(f"\n  {key}: {_join(record.data[key])}" for key in DETAIL_KEYS if record.data.get(key))
        + "".join(f"\n  > {name_speaker(quote)}: {shorten(quote['quote'], 1000)}" for quote in record.quotes)
        + (f"\n  ({record.backing_label})" if record.backing else "")
        + "".join(f"\n  {line}" for line in list_cue_lines(record.when or {}))
        + "".join(f"\n  Warning: {caution}" for caution in record.cautions)
        + _describe_replaced(record)
        + (f"\n  Warning: {record.grounding.reason} ({record.code_state})" if record.code_state else "")
        + _describe_documents(record)
    )


@commands.command("list")
def list_(
    space: Agent = "",
    session: Filter = "",
    project: Filter = "",
    model: Filter = "",
    limit: Limit = 0,
    as_json: Json = False,
) -> None:
    """List the pending records: the most repeated first, and then session by session."""
    queue = Queue(COMMAND_LINE)
    found = list_pending(
        actor=COMMAND_LINE, space=space, session=session, project=_as_filter(project), model=model
    )
    pending = queue.order(found)[: limit or None]
    entries = (
        "  ".join(
            [record.ident, record.space, f"{record.at:%Y-%m-%d}", record.store, record.origin, record.project]
        ).rstrip()
        + describe_claim(record)
        + (f"\n  {repeat.label}" if (repeat := queue.find_repeat(record)) else "")
        for record in (() if as_json else pending)
    )
    emit(
        as_json,
        [queued_out(record, queue) for record in pending],
        "\n\n".join(entries) or "Nothing is waiting for review.",
    )


@commands.command()
def approve(
    idents: Idents,
    space: Agent,
    supersedes: Older = None,
    keep_older: KeepOlder = False,
    share: Annotated[str, typer.Option(metavar="SPACE", help="Hand them over, with their quotes.")] = "",
    project: Project = "",
    everywhere: Everywhere = False,
    backing: Annotated[
        Backing | None,
        typer.Option(metavar="said|agreed|pasted|assistant", help="Correct who stands behind them."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Let records into prompts. They stay marked as a model's."""
    judged = services.judge(
        actor=COMMAND_LINE,
        space=space,
        idents=idents,
        verdict=Status.APPROVED,
        supersedes=_choose_older(supersedes, keep_older),
        share=share,
        project=name_choice(project, everywhere),
        backing=backing,
    )
    lines = [f"Approved {counted(len(judged), 'record')}."]
    lines += [
        f"{record.ident} replaced {older.ident}: {shorten(older.text, 200)}"
        for record in judged
        for older in (() if supersedes else list_replaced_by(record.find_heir(), COMMAND_LINE))
        if record.origin == Origin.PROPOSED and older.text != record.text
    ]
    lines += [describe_copy(record.find_heir()) for record in judged if record.handover]
    lines += [
        f"Note that {older.ident}, which it replaces, is the newer of the two. `alembic review undo` takes this back."
        for record in judged
        for older in (list_replaced_by(record.find_heir(), COMMAND_LINE) if supersedes else ())
        if older.at > record.at
    ]
    lines += [tell_of_held(record.find_heir()) for record in judged]
    shown = [approval_out(record, COMMAND_LINE) for record in judged]
    lines += [
        f"{one['id']} may conflict with {other['id']} of {other['at'][:10]}: {shorten(other['text'], 200)}"
        for one in shown
        for other in one.get("conflicts", ())
    ]
    emit(as_json, shown, "\n".join(filter(None, lines)))


@commands.command()
def reject(idents: Idents, space: Agent, reason: Reason = "", as_json: Json = False) -> None:
    """Keep records out, also when they are distilled again."""
    judged = services.judge(
        actor=COMMAND_LINE, space=space, idents=idents, verdict=Status.REJECTED, reason=reason
    )
    emit(as_json, [record_out(record) for record in judged], f"Rejected {counted(len(judged), 'record')}.")


@commands.command()
def edit(
    ident: Ident,
    space: Agent,
    text: Wording,
    supersedes: Older = None,
    keep_older: KeepOlder = False,
    as_json: Json = False,
) -> None:
    """Replace a pending record with your own wording."""
    new = services.edit(
        actor=COMMAND_LINE,
        space=space,
        ident=ident,
        text=text,
        supersedes=_choose_older(supersedes, keep_older),
    )
    news = f"{new.ident} now stands in the place of {ident}.\n{tell_of_held(new)}"
    emit_written(as_json, record_out(new) | held_out(new), news.strip(), text)


def tell_of_held(record: Record) -> str:
    if remark := cues.describe_held(record):
        return f"{remark} `alembic review turn-on {record.ident} --space {record.space}` turns it on."
    return ""


@commands.command()
def held(space: Agent = "", limit: Limit = 0, as_json: Json = False) -> None:
    """List the records with cues that stop nothing until a person turns them on."""
    records = [(one, held_out(one)) for one in cues.list_held(COMMAND_LINE, space)[: limit or None]]
    entries = [
        "\n  ".join([f"{one.ident}  {one.space}", shorten(one.text, 1000), *list_cue_lines(more["held"])])
        for one, more in records
    ]
    emit(
        as_json,
        [record_out(one) | more for one, more in records],
        "\n\n".join(entries) or "No cues are held.",
    )


@commands.command("turn-on")
def turn_on(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Turn on a record's cues that wait for a person. `alembic memory try` shows what they would stop."""
    record = cues.settle_held(actor=COMMAND_LINE, space=space, ident=ident, is_on=True)
    emit(as_json, record_out(record), f"All the cues of {ident} are on.")


@commands.command()
def discard(ident: Ident, space: Agent, as_json: Json = False) -> None:
    """Discard a record's held cues."""
    record = cues.settle_held(actor=COMMAND_LINE, space=space, ident=ident, is_on=False)
    emit(as_json, record_out(record), f"{ident} has no held cues.")


@commands.command()
def same(
    ident: Ident, other: Other, space: Agent, other_space: OtherSpace = "", as_json: Json = False
) -> None:
    """Say that a claim repeats a record that stands. It becomes more evidence on that one."""
    to = get_record(other_space or space, other, COMMAND_LINE)
    record = services.give_way(actor=COMMAND_LINE, space=space, ident=ident, to=to, is_same=True)
    emit(as_json, record_out(record), f"{other} stands for {ident} too.")


@commands.command()
def overtaken(
    ident: Ident, other: Other, space: Agent, other_space: OtherSpace = "", as_json: Json = False
) -> None:
    """Say that a newer record replaces a claim. The turns that the claim quotes then stay out of prompts."""
    to = get_record(other_space or space, other, COMMAND_LINE)
    record = services.give_way(actor=COMMAND_LINE, space=space, ident=ident, to=to, is_same=False)
    emit(as_json, record_out(record), f"{other} now stands in the place of {ident}.")


@commands.command()
def rescue(
    claim: Annotated[int, typer.Argument(metavar="CLAIM", min=0, max=2**62)],
    space: Agent,
    text: Wording,
    as_json: Json = False,
) -> None:
    """Save a dropped claim in your own words."""
    record = rescue_claim(actor=COMMAND_LINE, space=space, claim_id=claim, text=text)
    emit_written(as_json, record_out(record), f"Saved as {record.ident}.", text)


@commands.command("draft-skill")
def draft_a_skill(
    idents: Idents, space: Agent, name: Wording, description: Wording = "", as_json: Json = False
) -> None:
    """Print a SKILL.md made of approved procedures. Nothing is stored."""
    text = draft_skill(
        name, description, [get_record(space, one, COMMAND_LINE) for one in dict.fromkeys(idents)]
    )
    emit(as_json, {"skill": text}, text.rstrip())


@commands.command()
def undo(
    ident: Ident,
    space: Agent,
    event: Annotated[
        int | None, typer.Option(help="Undo only this entry of its history, counted from 0.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put a judged record back in the queue."""
    emit(
        as_json,
        record_out(undo_verdict(actor=COMMAND_LINE, space=space, ident=ident, event=event)),
        f"{ident} is pending again.",
    )


@commands.command()
def comment(ident: Ident, space: Agent, text: Wording, as_json: Json = False) -> None:
    """Comment on a record."""
    services.add_comment(actor=COMMAND_LINE, space=space, ident=ident, text=text)
    emit(
        as_json, shown_record_out(get_record(space, ident, COMMAND_LINE), COMMAND_LINE), "Added the comment."
    )


@commands.command()
def dropped(space: Agent = "", model: Filter = "", limit: Limit = 20, as_json: Json = False) -> None:
    """Show the claims that failed the check, and the rate for each model."""
    listed = list_dropped(model, actor=COMMAND_LINE)
    if space:
        listed = listed.filter(batch__space=clean(space))
    rates, claims = drop_rates(COMMAND_LINE), [claim_out(claim) for claim in listed[: limit or None]]
    rows = [
        (r["model"], r["replies"], r["unusable"], r["kept"], r["dropped"], f"{r['drop_rate'] or 0:.0%}")
        for r in rates
    ]
    tables = [
        table(
            ("Model", "Replies", "Unusable", "Kept", "Dropped", "Rate"), rows, "Nothing has been distilled."
        ),
        *(
            f"{one['id']}  {one['agent']}  {one['model']}  {one['reason']}: "
            f"{shorten(one['detail'] or one['quote'], 200)}"
            f"\n  {shorten(one['text'], 1000)}"
            + "".join(f"\n  > {shorten(near, 600)}" for near in one["passages"])
            for one in claims
        ),
    ]
    emit(as_json, {"rates": rates, "dropped": claims}, "\n\n".join(filter(None, tables)))
