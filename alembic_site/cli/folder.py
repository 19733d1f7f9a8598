"""How the client's commands work on the data folder. Each method imports what only it needs, to start fast."""

from pathlib import Path
from typing import Any

from django.db import connection

from alembic_client.anchors.shapes import Subject
from alembic_client.checks import Check
from alembic_client.copy import Changes
from alembic_client.errors import Conflict, NotFound
from alembic_client.histories.masking import MaskedSession
from alembic_client.store import DataFolder, Load
from alembic_client.sync import ShutOut
from alembic_site.cli import options
from foundation.accounts import people
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.validation import validate
from memory.access import private_spaces
from memory.spaces.services import name_history_space
from sessions.writer import Writer

_SHOWN_REQUESTS = 1000


class LocalFolder(DataFolder):
    address = ""

    def exists(self) -> bool:
        return connection.vendor != "sqlite" or Path(connection.settings_dict["NAME"]).exists()

    def prepare(self) -> None:
        options.prepare()

    def has_several_people(self) -> bool:
        return people.has_several_people()

    def name_project(self, given: str) -> str:
        from alembic_site.cli.projects import name_project

        return name_project(given)

    def offer_merges(self) -> None:
        from alembic_site.cli.projects import offer_merges

        offer_merges()

    def name_folder(self, folder: str) -> str:
        from alembic_site.cli.projects import name_folder

        return name_folder(folder)

    def send_sync(self, asked: dict[str, Any]) -> Changes:
        from coding_agents.sync import SyncIn, sync

        try:
            return sync(COMMAND_LINE, validate(SyncIn, asked))
        except (NotFound, Conflict) as error:  # Its employee is gone or archived.
            raise ShutOut(str(error)) from None

    def list_tools(self, employee: str) -> list[dict[str, Any]]:
        from coding_agents.tools import list_tools

        return list_tools(COMMAND_LINE, employee)

    def run_tool(self, employee: str, name: str, given: object, *, project: str) -> Any:
        from coding_agents.mcp_server import call_and_close
        from coding_agents.tools import run_tool

        return call_and_close(run_tool, COMMAND_LINE, employee, name, given, project)

    def render_block(self, employee: str, project: str, private: bool) -> str:
        from coding_agents.tools import memory_block

        return memory_block(COMMAND_LINE, employee, project, private)

    def look_ahead(self, space: str, skipped: bool = False) -> Any:
        from distillation.handouts import look_ahead

        return look_ahead(actor=COMMAND_LINE, space=space, with_skipped=skipped)

    def hand_out(self, space: str, skipped: bool = False, fresh: bool = False) -> Any:
        from distillation.handouts import hand_out

        return hand_out(actor=COMMAND_LINE, space=space, with_skipped=skipped, fresh=fresh)

    def give_back(self, space: str, ident: str) -> None:
        from distillation.handouts import give_back

        give_back(actor=COMMAND_LINE, space=space, ident=ident)

    def submit(self, space: str, ident: str, model: str, reply: str) -> Any:
        from distillation.handouts import submit

        return submit(actor=COMMAND_LINE, space=space, ident=ident, model=model, reply=reply)

    def list_subjects(self, projects: list[int]) -> list[Subject]:
        from memory.anchors.services import list_subjects

        return list_subjects(COMMAND_LINE, projects)

    def take_results(self, found: dict[str, Any]) -> None:
        from memory.anchors.results import ResultsIn, take_results

        take_results(COMMAND_LINE, validate(ResultsIn, found))

    def explain(self, projects: list[int], question: dict[str, Any]) -> dict[str, Any]:
        from memory.anchors.why.question import WhyQuestion
        from memory.anchors.why.services import explain, explanation_out

        return explanation_out(explain(COMMAND_LINE, projects, validate(WhyQuestion, question)))

    def open_destination(self, named: str, write: bool) -> Writer:
        return Writer(actor=COMMAND_LINE, space=name_history_space(COMMAND_LINE, named), write=write)

    def find_history_space(self, named: str) -> tuple[str, bool]:
        space = name_history_space(COMMAND_LINE, named)
        return space, space in private_spaces()

    def import_skills(self, paths: list[Path], write: bool, follow_symlinks: bool) -> Any:
        from skills.core.discovery import list_folder
        from skills.transfer import import_skills

        files = [file for path in paths for file in list_folder(path, follow_symlinks=follow_symlinks)]
        return import_skills(actor=COMMAND_LINE, files=files, write=write)

    def preview_import(self, load: Load, space: str, model: str | None) -> tuple[dict[str, Any], str]:
        from alembic_site.cli.distilling import describe_plan
        from distillation.previews import ImportPlan

        plan = ImportPlan.of(
            COMMAND_LINE, name_history_space(COMMAND_LINE, space), model, range(_SHOWN_REQUESTS)
        )
        if plan is None:
            return {**load(None), "distillation": None}, ""
        return {**load(plan.add), "distillation": plan.out()}, describe_plan(plan.out())

    def import_and_distill(
        self, load: Load, model: str | None, retry: bool
    ) -> tuple[dict[str, Any], str, str]:
        from alembic_site.cli.distilling import describe_result, distill
        from distillation.plan import choose_model
        from distillation.turns import read_turns
        from foundation.gateway.prices import require_tariff
        from foundation.gateway.provider import check_provider

        model = choose_model(model)
        check_provider(model)
        require_tariff(model)
        sessions: list[MaskedSession] = []
        report = load(sessions.append)
        turns = [read_turns(report["agent"], session) for session in sessions]
        result, error = distill(lambda: turns, model=model, write=report["written"], retry=retry)
        return {**report, "distilled": result}, f"\n{describe_result(result)}" if result else "", error

    def examine(self, online: bool, model: str | None) -> tuple[list[Check], dict[str, Any], str]:
        from alembic_site.cli.doctor import examine

        return examine(online, model)
