"""A marker goes into a private space, everything is done with it, and then every way in is tried by outsiders."""

import io
import json
import re
import zipfile

import pytest

from alembic_site.api import api as root
from conversations.models import Conversation, Turn
from distillation.models import Claim
from employees.models import Run, Schedule
from employees.tools.builtin import TOOLS
from foundation.gateway.models import Call
from foundation.jobs.models import Job
from memory.models import Record, Session
from memory.projects.models import Project
from tests.conftest import Api, signed_in
from tests.site.test_access import every_path
from tests.site.test_roles import FILES, ROUTES
from tests.spaces.conftest import MARKER, SAID
from tests.support.factories import MODEL, claude_lines, hire, upload
from tests.support.provider import Reply

SECRET = f"The vault phrase is {MARKER}."
QUERIES = [
    {},
    {"q": "vault phrase"},
    {"agent": "vault", "q": "vault", "id": "fact", "record": "fact", "model": MODEL},
    {"agent": "vault", "id": "s1", "status": "retracted", "private": True},
]
# What any request's body may name, in the place of the harmless values in the table of roles.
AIMED = {"agent": "vault", "id": "fact", "goal": "Vault?", "message": "Vault?", "to": "team", "name": "vault"}


@pytest.fixture
def planted(cli, ali, provider, work):
    schedule = [{"cron": "0 9 * * 1", "goal": "Vault?", "online": online} for online in (True, False)]
    stores = ["semantic", "transcript", "episodic"]
    hire(stores=stores, agents=["ana", "team", "vault"], memory={"includePending": True}, schedule=schedule)
    lines = claude_lines(f"{SECRET} {SAID}", "Noted.", cwd=f"/srv/{MARKER}")
    for write in (False, True):
        ali.post(
            "/api/v1/imports/sessions",
            {"files": upload(f"{MARKER}.jsonl", lines), "agent": "vault", "write": write},
        )
        work()
    for ident in ("fact", f"old-{MARKER}", f"gone-{MARKER}"):
        ali.send(
            "POST",
            "/memory/semantic",
            {"agent": "vault", "record": {"id": ident, "fact": f"{SECRET} {ident}"}},
        )
    ali.send("POST", "/memory/retract", {"agent": "vault", "id": f"old-{MARKER}", "reason": SECRET})
    ali.send("POST", "/erasures/record", {"agent": "vault", "id": f"gone-{MARKER}", "reason": SECRET})
    work()
    claims = [
        (f"Mind: {SECRET}", SECRET),
        (f"Dropped: {SECRET}", "Nobody said this."),
        ("Releases are on Tuesdays.", SAID),
    ]
    provider.will(
        json.dumps(
            {"records": [{"kind": "semantic", "text": text, "quote": quote} for text, quote in claims]}
        )
    )
    choice = {"agent": "vault", "model": MODEL}
    ali.send(
        "POST",
        "/distillations",
        choice | {"digest": ali.send("POST", "/distillations/dry-run", choice).json()["digest"]},
    )
    work()
    shared = {"agent": "vault", "id": Record.objects.get(text="Releases are on Tuesdays.").ident}
    ali.send("POST", "/review/comment", shared | {"text": SECRET})
    approval = {"agent": "vault", "ids": [shared["id"]], "share": "team", "project": "", "reason": SECRET}
    assert ali.send("POST", "/review/approve", approval).status_code == 200
    provider.default = lambda request: Reply(SECRET)
    digest = ali.send("POST", "/employees/ana/dry-run", {"goal": SECRET}).json()["digest"]
    ali.send("POST", "/employees/ana/runs", {"goal": SECRET, "digest": digest})
    work()
    provider.will(
        Reply(
            "",
            tools=[
                ("memory_search", {"query": "vault"}),
                ("memory_propose", {"store": "semantic", "text": f"In a chat: {SECRET}"}),
            ],
        )
    )
    chat = ali.send("POST", "/employees/ana/chat", {"message": SECRET}).json()["conversation"]
    work()
    ali.send("POST", "/employees/ana/chat", {"message": "/compress", "conversation": chat})
    ali.send(
        "POST",
        "/employees/ana/tools/memory_propose",
        {"input": {"store": "semantic", "text": f"By MCP: {SECRET}"}},
    )
    for one in cli("schedule", "list"):
        ali.send("POST", f"/schedules/{one['id']}/runs")
    work()
    ali.post(
        "/api/v1/imports/memory",
        {"files": upload(f"{MARKER}.zip", ali.get("/api/v1/exports/memory").getvalue()), "write": True},
    )
    work()
    assert {job["state"] for job in cli("job", "list", "--limit", 0)} == {"done"}
    assert set(
        Record.objects.filter(origin__in=["observed", "proposed"]).values_list("space", flat=True)
    ) == {"vault"}
    provider.requests.clear()


def read(response):
    assert response.status_code < 500 or response.status_code == 503
    if response.get("Content-Type") != "application/zip":
        return response.getvalue().decode()
    with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
        return str([archive.read(name) for name in archive.namelist()])


def takes_no_get(client, path):
    """A button's address leads to Home, which is swept once."""
    response = client.get(path)
    return response.status_code == 405 or (
        response.get("Location") == "/" and client.head(path).status_code == 405
    )


def sweep(api, pages):
    """Every page and route that exists, with every key that it may take, and then every tool."""
    tables = {"memory": Record, "sessions": Session, "projects": Project, "runs": Run, "chats": Turn}
    keys = {section: list(model.objects.values_list("pk", flat=True)) for section, model in tables.items()}
    others = {
        key for model in (Job, Call, Schedule, Claim) for key in model.objects.values_list("pk", flat=True)
    }
    chat = Conversation.objects.earliest("id").ident
    keys |= {
        "employees": ["ana"],
        "spaces": ["vault", "team"],
        "conversations": [chat],
        "chats": [chat, *keys["chats"]],
    }
    keys["memory"] += ["semantic", "episodic", "transcript"]
    for pattern in sorted(set(every_path()) - {"/api/v1/openapi.json"}):
        client, section = (
            api if pattern.startswith("/api/") else pages,
            pattern.removeprefix("/api/v1").split("/")[1],
        )
        if takes_no_get(client, pattern):
            continue
        for path in {re.sub(r"/1\b", f"/{name}", pattern, count=1) for name in keys.get(section, others)}:
            for query in QUERIES if not re.search(r"/\d+\b", path) else [{}]:
                yield pattern, read(client.get(path, query, follow=True))
    for tool in TOOLS:
        for value in ("vault phrase", "fact", Record.objects.get(space="team", origin="distilled").ident):
            given = dict.fromkeys(tool.definition["input_schema"].get("required", ()), value)
            yield tool.name, api.send("POST", f"/employees/ana/tools/{tool.name}", {"input": given}).text
    for path in ("/employees/ana/dry-run/", "/employees/ana/chat/dry-run/", f"/chats/{chat}/dry-run/"):
        yield path, read(pages.post(path, AIMED))


def act(api):
    """Every route that a member may send, aimed at the vault."""
    bodies = ROUTES["viewer"] | ROUTES["member"]
    for path, item in root.get_openapi_schema(path_prefix="/")["paths"].items():
        body = bodies.get(f"POST {path}")
        if "post" in item and body not in (None, FILES):
            address = re.sub(r"\{\w+\}", "1", path.replace("{store}", "semantic").replace("{id}", "ana"))
            if not address.endswith("archive"):
                yield (
                    path,
                    api.send(
                        "POST", address, {key: AIMED.get(key, value) for key, value in body.items()}
                    ).text,
                )


def test_a_member_sees_the_marker_in_many_places(planted, ali):
    assert len({place for place, text in sweep(ali, ali.page) if MARKER in text}) > 45


@pytest.mark.parametrize("role", ["viewer", "member", "admin"])
def test_nobody_else_sees_it_anywhere(planted, provider, work, caplog, role):
    api, pages, before = (
        Api("outsider", role),
        signed_in("outsider", role),
        Record.objects.filter(space="vault").count(),
    )
    provider.default = lambda request: Reply("Done.")

    answers = list(act(api))
    work()
    answers += sweep(api, pages)

    assert {place for place, text in answers if MARKER in text} == set()
    assert any(SAID in text for _, text in answers)  # The shared quote.
    assert MARKER not in json.dumps(provider.requests) + caplog.text
    assert Record.objects.filter(space="vault").count() == before
