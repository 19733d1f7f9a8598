"""`alembic start`: from a repository's instruction files to rules that stop the person's own agent."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from alembic_client.cli.connect import try_hook
from alembic_client.cli.documents import READERS, import_documents
from alembic_client.cli.options import Json
from alembic_client.cli.output import describe_problem, emit, fail, note
from alembic_client.distilling.programs import PROGRAMS, Program
from alembic_client.distilling.running import Run
from alembic_client.documents.kinds import INSTRUCTIONS, RULE
from alembic_client.laptop import find_connection
from alembic_client.places import find_top
from alembic_client.settings import Setup, plan_changes, read_setup
from alembic_client.store import sync_mirror
from alembic_client.text import counted, printable, shorten
from alembic_site.cli.folder import LocalFolder
from alembic_site.cli.options import Group
from alembic_site.cli.review import describe_claim, tell_of_held
from distillation import handouts
from foundation.accounts.actors import COMMAND_LINE
from memory.core.cues import find_stopping
from memory.core.records import Status
from memory.models import Record, Session
from memory.projects.placements import find_keys
from memory.queries import list_current
from memory.review.queue import list_pending
from memory.review.services import judge

commands = Group()
_KINDS = (INSTRUCTIONS.name, RULE.name)
_SECONDS = 600
_VERDICTS = {"y": Status.APPROVED, "yes": Status.APPROVED, "n": Status.REJECTED, "no": Status.REJECTED}


class _OnlyThese(LocalFolder):
    """The data folder, handing out some sessions and nothing else that waits to be distilled."""

    def __init__(self, sessions: Collection[str]) -> None:
        self.sessions = sessions

    def look_ahead(self, space: str, skipped: bool = False) -> Any:
        return handouts.look_ahead(actor=COMMAND_LINE, space=space, only=self.sessions)

    def hand_out(self, space: str, skipped: bool = False, fresh: bool = False) -> Any:
        return handouts.hand_out(actor=COMMAND_LINE, space=space, fresh=fresh, only=self.sessions)


@commands.command()
def start(
    agent: Annotated[Literal["claude", "codex"], typer.Argument(metavar="claude|codex")],
    space: Annotated[
        str, typer.Option("--space", "--agent", metavar="SPACE", help="Default: that of `alembic import`.")
    ] = "",
    model: Annotated[str, typer.Option(metavar="NAME", help="Default: the agent's own.")] = "",
    as_json: Json = False,
) -> None:
    """Turn this repository's CLAUDE.md or AGENTS.md into rules that stop your agent. It asks before it acts."""
    top = Path(find_top(str(Path.cwd())) or fail("This reads the repository that you are in. Run it in one."))
    program, folder, former = PROGRAMS[agent](model, _SECONDS), LocalFolder(), read_setup(agent)
    if former.server:
        fail(
            f"{program.label} is connected to {former.server}, and this would disconnect it. "
            f"Use `alembic import --docs . --server {former.server}` instead."
        )
    setup, project = Setup(agent, "", former.employee, former.notes), folder.name_folder(str(top))
    known = find_connection("", agent)
    connection = {"token": "", "projects": known["projects"], "space": known["space"]}
    _agree(import_documents([top], folder, space, False), program, setup, connection)

    space = import_documents([top], folder, space, True)["agent"]
    documents = Session.objects.visible_to(COMMAND_LINE).filter(
        space=space, source__in=_KINDS, project__in=find_keys([project])
    )
    sessions = set(documents.values_list("ident", flat=True))
    if obstacle := Run(_OnlyThese(sessions), space, program, note, skipped=False).carry_out(None):
        fail(obstacle)
    pending = list_pending(actor=COMMAND_LINE, space=space).filter(session__in=sessions)
    _review([claim for claim in pending.all() if find_stopping(claim.when or {})])

    for change in plan_changes(setup, connection):
        change.write()
    sync_mirror(folder, setup.employee)
    if not (hook := try_hook(setup))["ok"]:
        fail(hook["detail"])
    standing = list_current(COMMAND_LINE, space=space).filter(session__in=sessions)
    rules, waiting = [one for one in standing if find_stopping(one.when or {})], pending.count()
    report = {"project": project, "space": space, "rules": [one.ident for one in rules], "waiting": waiting}
    emit(as_json, report, _describe_end(setup, program, rules, waiting))


def _ask(question: str) -> str:
    """Return the person's answer. It is blank if they give none, or if nobody is there."""
    print(question, end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower()


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _agree(preview: dict[str, Any], program: Program, setup: Setup, connection: dict[str, Any]) -> None:
    """Say all that will be stored, sent and changed, and end the command unless the person agrees."""
    paths = [one["path"] for one in preview["documents"] if one["kind"] in _KINDS]
    for problem in preview["problems"]:
        note(describe_problem(problem))
    if not paths:
        fail("This repository has no CLAUDE.md, AGENTS.md or rule file to read. Write a rule in one first.")
    others = len(preview["documents"]) - len(paths)
    steps = [
        f"Store {', '.join(paths)} in the space {preview['agent']}.{READERS.get(preview['private'], '')}",
        *([f"Store {counted(others, 'other document')} there too, such as ADRs."] if others else []),
        f"Have your own {program.label} pick out the rules, on your plan and with no API key.",
        "Ask you about each rule that would stop a call.",
        *(f"Change {change.path}: {change.summary}" for change in plan_changes(setup, connection)),
    ]
    _tell("This will:\n" + "\n".join(f"- {step}" for step in steps))
    if _VERDICTS.get(_ask("Go on? [y/N]")) != Status.APPROVED:
        fail("Nothing was stored, sent or changed. Answer y to go on.")


def _review(claims: list[Record]) -> None:
    for number, claim in enumerate(claims, 1):
        _tell(f"\nRule {number} of {len(claims)}:{describe_claim(claim)}")
        if verdict := _VERDICTS.get(_ask("Turn it on? [y]es, [n]o, or Enter to leave it in Review:")):
            judge(actor=COMMAND_LINE, space=claim.space, idents=[claim.ident], verdict=verdict)
            if held := tell_of_held(claim):
                note(held)


def _describe_end(setup: Setup, program: Program, rules: list[Record], waiting: int) -> str:
    lines = [f"\n{program.label} is connected, with {counted(len(rules), 'rule')} that can stop a call."]
    if commands := [cue for rule in rules for cue in (rule.when or {}).get("commands", ())]:
        lines.append(
            f"To see one, start `{setup.agent}` here and ask it to run: {shorten(commands[0].rstrip('*'), 200)}\n"
            "A call is stopped once. If the agent repeats it, it runs, so choose one that can do no harm."
        )
    if not rules:
        lines.append(
            "A rule stops a call if it names a command or code to avoid. Run this again after adding one."
        )
    if setup.notes:
        lines.append(f"Stops are only notes until you run `alembic connect {setup.agent} --stops --write`.")
    if setup.agent == "codex":
        lines.append("Codex runs new hooks only once you have trusted them, under /hooks.")
    if waiting:
        lines.append(f"Left in Review, which `alembic serve` opens: {counted(waiting, 'claim')}.")
    lines.append(f"To disconnect: alembic connect {setup.agent} --remove --write")
    return "\n".join(lines)
