"""The one table of old import paths, which keeps scripts and plugins working after code has moved."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# A module stands for all that is under it. `module:name` is one name that left a module or was changed.
MOVED = {
    "alembic_site.erasure": "operations.erasure",
    "alembic_site.readiness": "operations.readiness",
    "conversations.turns:carry_out": "foundation.jobs.running:carry_out",
    "distillation.planning:Material": "distillation.turns:SessionTurns",
    "distillation.planning:read_material": "distillation.turns:read_turns",
    "distillation.planning:stored_material": "distillation.turns:load_session",
    "employees.models:Sighting": "memory.models:Exposure",
    "employees.runs:carry_out": "foundation.jobs.running:carry_out",
    "employees.schedules.services:carry_out": "foundation.jobs.running:carry_out",
    "employees.tools.api": "coding_agents.api",
    "employees.tools.serving": "coding_agents.serving",
    "foundation.core.files": "foundation.files.inputs",
    "foundation.core.masking": "foundation.masking",
    "foundation.jobs.models:Pulse": "foundation.jobs.models:WorkerHeartbeat",
    "memory.index:Scope": "memory.index:SearchFilter",
    "memory.models:Standing": "memory.models:CurrentStatus",
    "memory.recall:Census": "memory.recall:RecordCounts",
    "memory.recall:take_census": "memory.recall:count_by_use",
    "operations.erasure.services:Copy": "memory.shapes:Reference",
    "operations.erasure.services:purge": "foundation.jobs.running:carry_out",
    "sessions.distill": "distillation",
    "sessions.models:Batch": "distillation.models:Batch",
    "sessions.models:Claim": "distillation.models:Claim",
    "sessions.models:SentSpan": "distillation.models:SentSpan",
}
_WITH_MOVED_NAMES = {old.partition(":")[0] for old in MOVED if ":" in old}


def translate(module: str, table: dict[str, str] = MOVED) -> str:
    moves = (
        new + module.removeprefix(old) for old, new in table.items() if f"{module}.".startswith(f"{old}.")
    )
    return next(moves, module)


class _Importer:
    """A finder and a loader. Their base classes take longer to import than a hook may take."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if translate(name) != name:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name in _WITH_MOVED_NAMES and (spec := PathFinder.find_spec(name, path)):
            spec.loader.create_module = _with_moved_names  # type: ignore[union-attr,method-assign]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """The very same module, so that no model or error exists twice."""
        sys.modules[module.__name__] = import_module(translate(module.__name__))


def _with_moved_names(spec: ModuleSpec) -> ModuleType:
    def look_up(name: str) -> object:
        if new := MOVED.get(f"{spec.name}:{name}"):
            module, _, attribute = new.partition(":")
            return getattr(import_module(module), attribute)
        raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")

    module = ModuleType(spec.name)
    vars(module)["__getattr__"] = look_up
    return module


def install() -> None:
    sys.meta_path.insert(0, _Importer())
