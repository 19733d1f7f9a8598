"""Reads have one door. These find code that goes around it, and `spaces/test_sweep.py` looks for leaks."""

import ast
import re
import tomllib
from collections import Counter

import pytest

from tests.support.factories import ROOT

GUARDED = {
    "Record",
    "TurnAction",
    "Session",
    "Run",
    "Conversation",
    "Turn",
    "Message",
    "Segment",
    "Claim",
    "Job",
}
DOOR = {"visible_to", "hidden_from", "bound_to", "create", "bulk_create", "none"}
# What keeps the tables, and shows nobody what it reads.
MACHINERY = (
    "foundation/jobs/lease.py",
    "foundation/jobs/runner.py",
    "foundation/jobs/services.py",
    "foundation/gateway/ledger.py",
    "memory/actions.py",
    "memory/anchors/work.py",
    "memory/provenance/citations.py",
    "memory/erasure/",
    "memory/search/",
    "memory/provenance/lineage.py",
    "memory/projects/placements.py",
    "memory/search/repair.py",
    "memory/spaces/moves.py",
    "memory/search/matches.py",
    "memory/storage.py",
    "operations/backup.py",
    "operations/erasure/chats.py",
    "operations/erasure/runs.py",
    "operations/erasure/services.py",
    "operations/erasure/sessions.py",
    "operations/erasure/typed.py",
)
MAKE_BINDINGS = ("employees/dryrun.py", "memory/prompts.py")
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
SOURCE = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
    if "migrations" not in path.parts
}


def ways_around(path, source):
    tree = ast.parse(source)
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    owns_records = path.startswith(("memory/", "operations/"))
    if not owns_records and re.search(r"\bmemory_record\b", source):
        yield f"{path} has SQL for the records' table"
    if re.search(r"(views|api|templatetags|tools)[./]", path) and "COMMAND_LINE" in source:
        yield f"{path} reads as the command line, and not as the person who asks"
    if re.search(r"(?<!\w)(?<!class )Binding\(", source) and path not in MAKE_BINDINGS:
        yield f"{path} makes a binding of its own. Use `binding_of(definition, actor)`"
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and node.name in GUARDED and node.asname:
            yield f"{path} renames {node.name}"
        name = (
            node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
        )
        if name not in GUARDED:
            continue
        parent = parents[node]
        is_manager = getattr(parent, "attr", "") in ("objects", "_default_manager", "_base_manager")
        is_shortcut = isinstance(parent, ast.Call) and "_or_404" in ast.unparse(parent.func)
        is_trusted = path.startswith(MACHINERY) or path.endswith("models.py") or "/models/" in path
        if is_manager and name == "Record" and not owns_records:
            yield f"{path}:{node.lineno} queries the records' table. Call memory.reading"
        elif not is_trusted and (
            is_shortcut or (is_manager and getattr(parents[parent], "attr", "") not in DOOR)
        ):
            yield f"{path}:{node.lineno} reads {name} with no `visible_to`"


def test_no_code_goes_around_the_door():
    assert [found for path, source in SOURCE.items() for found in ways_around(path, source)] == []


def test_every_read_says_who_asks():
    assert [path for path, source in SOURCE.items() if re.search(r"\bactor: Actor = [A-Z]", source)] == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("memory/views.py", "Record.objects.filter(pk=1)"),
        ("sessions/views.py", "get_object_or_404(Session, pk=1)"),
        ("employees/api.py", "rows = models.Run.objects"),
        ("skills/views.py", "Job._default_manager.all()"),
        ("employees/api.py", "list_runs(actor=COMMAND_LINE)"),
        ("employees/tools/builtin/mine.py", "usable_records(Binding(agents, stores))"),
        ("skills/views.py", "from memory.models import Record as Row"),
        ("employees/runs.py", "Record.objects.visible_to(actor)"),
        ("sessions/writer.py", "cursor.execute('SELECT text FROM memory_record')"),
    ],
)
def test_a_way_around_is_noticed(path, source):
    assert len(list(ways_around(path, source))) == 1


def test_no_class_name_stands_for_two_things():
    names = Counter(
        name for source in SOURCE.values() for name in re.findall(r"^class ([A-Z]\w*)", source, re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []
