"""The store that a command works on: a team's server, or the data folder where the server is installed.

A command is written once, against `Store`. What it newly needs is one more method here, in `ServerStore`, and in
`alembic_site/cli/folder.py`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote, urlencode

from alembic_client.anchors.shapes import Subject
from alembic_client.checks import Check
from alembic_client.copy import Changes
from alembic_client.errors import Conflict
from alembic_client.histories.repositories import name_folder, name_project
from alembic_client.laptop import find_connection
from alembic_client.sync import Mirror, ShutOut, post_sync
from alembic_client.text import storable

if TYPE_CHECKING:
    from alembic_client.distilling.shapes import Outlook
    from alembic_client.histories.destination import Destination
    from alembic_client.histories.pipeline import OnSession
    from alembic_client.histories.report import SessionReport

Load = Callable[["OnSession | None"], "SessionReport"]
"""Runs an import, and tells a listener of each session."""


class Store(Protocol):
    address: str
    """The server's URL. It is blank for the data folder."""

    def name_project(self, given: str) -> str: ...
    def name_folder(self, folder: str) -> str: ...
    def send_sync(self, asked: dict[str, Any]) -> Changes: ...
    def list_tools(self, employee: str) -> list[dict[str, Any]]: ...
    def run_tool(self, employee: str, name: str, given: object, *, project: str) -> Any: ...
    def render_block(self, employee: str, project: str, private: bool) -> str: ...
    def look_ahead(self, space: str, skipped: bool = False) -> "Outlook": ...
    def hand_out(self, space: str, skipped: bool = False, fresh: bool = False) -> Any: ...
    def give_back(self, space: str, ident: str) -> None: ...
    def submit(self, space: str, ident: str, model: str, reply: str) -> Any: ...
    def list_subjects(self, projects: list[int]) -> list[Subject]: ...
    def take_results(self, found: dict[str, Any]) -> None: ...
    def explain(self, projects: list[int], question: dict[str, Any]) -> dict[str, Any]: ...
    def open_destination(self, named: str, write: bool) -> "Destination": ...

    def find_history_space(self, named: str) -> tuple[str, bool]:
        """Return the space that history goes to, and whether it is private."""


class DataFolder(Store, Protocol):
    """A store on this machine, which can also do what no server does for a laptop."""

    def exists(self) -> bool: ...
    def prepare(self) -> None: ...
    def has_several_people(self) -> bool: ...
    def offer_merges(self) -> None: ...
    def import_skills(self, paths: list[Path], write: bool, follow_symlinks: bool) -> Any: ...

    def preview_import(self, load: Load, space: str, model: str | None) -> tuple[dict[str, Any], str]:
        """Return the import's report with the plan to distil it, and that plan in words."""

    def import_and_distill(
        self, load: Load, model: str | None, retry: bool
    ) -> tuple[dict[str, Any], str, str]:
        """Return the import's report with what was distilled, that in words, and what stopped it."""

    def examine(self, online: bool, model: str | None) -> tuple[list[Check], dict[str, Any], str]:
        """Return the doctor's checks, the report of its trial, and its last line."""


class ServerStore(Store):
    def __init__(self, address: str, token: str = "") -> None:
        from alembic_client.remote import Remote  # The HTTP client is slow to import.

        self.address, self.remote = address, Remote(address, token)
        self._token = token or find_connection(address)["token"]

    def name_project(self, given: str) -> str:
        return name_project(given, name_folder)

    def name_folder(self, folder: str) -> str:
        return name_folder(folder)

    def send_sync(self, asked: dict[str, Any]) -> Changes:
        try:
            return post_sync(self.address, self._token, asked)
        except OSError as error:
            raise Conflict(f"{self.remote.address} can't be reached ({error}). Try again later.") from None
        except ValueError as error:
            raise Conflict(f"{error} Try again later, or check --server.") from None

    def list_tools(self, employee: str) -> list[dict[str, Any]]:
        return list(self.remote.call("GET", f"{_path_of(employee)}/tools")["items"])

    def run_tool(self, employee: str, name: str, given: object, *, project: str) -> Any:
        query = urlencode({"project": project})
        path = f"{_path_of(employee)}/tools/{quote(name, safe='')}?{query}"
        return self.remote.call("POST", path, {"input": storable(given)})

    def render_block(self, employee: str, project: str, private: bool) -> str:
        query = urlencode({"project": project, "private": private})
        return str(self.remote.call("GET", f"{_path_of(employee)}/memory-block?{query}")["block"])

    def look_ahead(self, space: str, skipped: bool = False) -> Any:
        return self.remote.call("POST", "/distillations/outlook", {"agent": space, "skipped": skipped})

    def hand_out(self, space: str, skipped: bool = False, fresh: bool = False) -> Any:
        return self.remote.call(
            "POST", "/distillations/next", {"agent": space, "skipped": skipped, "fresh": fresh}
        )

    def give_back(self, space: str, ident: str) -> None:
        self.remote.call("POST", "/distillations/give-back", {"agent": space, "id": ident})

    def submit(self, space: str, ident: str, model: str, reply: str) -> Any:
        body = {"agent": space, "id": ident, "model": model, "reply": reply}
        return self.remote.call("POST", "/distillations/submit", body)

    def list_subjects(self, projects: list[int]) -> list[Subject]:
        return list(self.remote.call("POST", "/verify/subjects", {"projects": projects})["items"])

    def take_results(self, found: dict[str, Any]) -> None:
        self.remote.call("POST", "/verify/results", found)

    def explain(self, projects: list[int], question: dict[str, Any]) -> dict[str, Any]:
        return dict(self.remote.call("POST", "/why", {"projects": projects, **question}))

    def open_destination(self, named: str, write: bool) -> "Destination":
        from alembic_client.upload import Uploader

        return Uploader(self.remote, space=named or self.find_history_space("")[0], write=write)

    def find_history_space(self, named: str) -> tuple[str, bool]:
        answer = self.remote.call("POST", "/capture/missing?details=true", {"agent": named, "sessions": []})
        return answer["agent"], answer["private"]


def sync_mirror(store: Store, employee: str = "", *, counts: bool = False) -> Mirror:
    """Bring this laptop's copy of a store up to date, and return it."""
    mirror = Mirror(store.address, employee)
    try:
        mirror.sync(store.send_sync, counts=counts)
    except ShutOut as error:
        raise Conflict(str(error)) from None
    return mirror


def _path_of(employee: str) -> str:
    return f"/employees/{quote(employee, safe='')}" if employee else ""
