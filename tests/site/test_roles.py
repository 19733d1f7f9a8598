"""Who may do what, for every route and page. A new one fails here until it is given a row."""

import re

import pytest
from django.db import transaction

from alembic_site.api import api as root
from foundation.accounts.actors import COMMAND_LINE
from foundation.accounts.models import Scope
from foundation.accounts.tokens import create_token
from memory.models import Record, Session
from memory.projects.models import Project
from operations.demo import add_examples
from tests.conftest import Api, signed_in
from tests.employees.test_definitions import FORM
from tests.site.test_access import OPEN, every_path
from tests.support.factories import MODEL, employee_file, hire, remember, upload

ROLES = ("viewer", "member", "admin")
SUBJECT = {"agent": "example", "id": "example-no-fridays"}
VERDICT = {"agent": "example", "ids": ["x"]}
SESSION = "one"
FILES = "files"
# The least role for each request that isn't a GET, with a body that gets as far as the check.
ROUTES = {
    "viewer": {
        "POST /employees/{id}/dry-run": {"goal": "x"},
        "POST /employees/{id}/chat/dry-run": {"message": "x"},
        "POST /employees/{id}/tools/{name}": {},
        "POST /distillations/dry-run": {"agent": "example", "model": MODEL},
        **{f"POST /{path}": {"text": "x"} for path in ("triage", "notes", "notes/markdown")},
        **{f"POST /{name}/file": FILES for name in ("triage", "notes")},
        "POST /review/draft-skill": VERDICT | {"name": "x"},
        "POST /cues/try": SUBJECT,
        "POST /distillations/cues/dry-run": {"model": MODEL},
        "POST /tools/{name}": {},
        "POST /hooks": {"event": "SessionStart", "session": "s"},
        "POST /sync": {},
        "POST /verify/subjects": {"projects": []},
        "POST /why": {"project": "x", "path": "x"},
        "POST /tokens": {},
        "POST /jobs/dismiss": {},
        "DELETE /tokens/{token_id}": {},
        "DELETE /spaces/{name}/members/{user}": {},
    },
    "member": {
        "POST /memory/{store}": {"agent": "a", "record": {"fact": "x"}},
        "POST /memory/{store}/batch": {"agent": "a", "records": []},
        "POST /memory/retract": SUBJECT | {"reason": "x"},
        "POST /memory/supersede": SUBJECT | {"record": {}},
        "POST /memory/mark-superseded": SUBJECT | {"by": "x"},
        **{f"POST /review/{action}": VERDICT for action in ("approve", "reject")},
        **{f"POST /review/{action}": SUBJECT | {"text": "x"} for action in ("edit", "comment")},
        **{f"POST /erasures/{noun}": SUBJECT | {"id": "x", "reason": "x"} for noun in ("record", "session")},
        "POST /spaces": {"name": "x"},
        "POST /me/space": {},
        "POST /spaces/{name}/retention": {"days": 1},
        "POST /clutter/mend": SUBJECT | {"kind": "same"},
        "PUT /spaces/{name}/members/{user}": {},
        "POST /shares": SUBJECT | {"to": "x"},
        "POST /sessions/move": VERDICT | {"to": "x"},
        "POST /sessions/project": {"agent": "example", "id": SESSION, "project": "x"},
        "POST /projects/assign": SUBJECT | {"project": "x"},
        "POST /projects/rename": {"name": "x", "to": "y"},
        "POST /projects/keep-apart": {"name": "x", "other": "y"},
        "POST /projects/merge": {"name": "x", "into": "y"},
        "PUT /cues": SUBJECT | {"when": {}},
        **{f"POST /cues/{action}": SUBJECT for action in ("turn-on", "discard", "pin", "unpin")},
        "POST /distillations/cues": {"model": MODEL, "digest": "x"},
        "POST /review/undo": SUBJECT,
        "POST /review/holds": SUBJECT,
        "POST /anchors": SUBJECT | {"anchors": None},
        "POST /verify/results": {"commit": "", "commit_at": 0, "results": []},
        **{f"POST /review/reports/{{report_id}}/{action}": {} for action in ("dismiss", "retract")},
        "POST /review/reports/{report_id}/replace": {"text": "x"},
        **{f"POST /review/{action}": SUBJECT | {"other": SUBJECT["id"]} for action in ("same", "overtaken")},
        "POST /review/rescue": {"agent": "example", "claim": 1, "text": "x"},
        "POST /distillations/outlook": {"agent": "a"},
        "POST /distillations/give-back": {"agent": "a", "id": "1"},
        "POST /distillations/next": {"agent": "a"},
        "POST /distillations/submit": {"agent": "a", "id": "1", "model": "m", "reply": "{}"},
        "PUT /distillations/orders": {"agent": "a", "model": MODEL, "monthly_usd": 0},
        "DELETE /distillations/orders/{agent}": {},
        "DELETE /skills/{name}": {},
        "POST /notes/decisions": {"text": "x", "agent": "a", "decisions": ["x"]},
        "POST /examples/{id}": {},
        **{f"POST /approvals/{{approval_id}}/{action}": {} for action in ("allow", "deny")},
        "POST /employees": employee_file(),
        "PUT /employees/{id}": employee_file("1"),
        **{f"POST /employees/{{id}}/{action}": {} for action in ("archive", "restore")},
        "POST /employees/{id}/runs": {"goal": "x", "digest": "x"},
        "POST /employees/{id}/chat": {"message": "x"},
        **{f"POST /schedules/{{schedule_id}}/{action}": {} for action in ("runs", "pause", "resume", "take")},
        **{f"POST /imports/{kind}": FILES for kind in ("memory", "skills", "employees", "sessions")},
        "POST /imports/sessions/{job_id}/confirm": {},
        **{f"POST /jobs/{{job_id}}/{action}": {} for action in ("confirm", "cancel")},
        **{f"POST /capture/{action}": {"agent": "a", "sessions": []} for action in ("missing", "turns")},
        "POST /distillations": {"agent": "example", "model": MODEL, "digest": "x"},
    },
    "admin": {
        "POST /spaces/{name}/close": {},
        "DELETE /demo": {},
        "POST /calls/{call_id}/resolve": {"billed": True},
        "PUT /prices": {"model": "m", "input": 0, "output": 0},
        "DELETE /prices": {},
        "POST /secret-scans": {},
        "GET /secret-scans/{job_id}/findings": {},
        "POST /secret-scans/{job_id}/erasures": {"records": [{"agent": "a", "id": "x"}], "reason": "x"},
        "GET /histories": {},
        "POST /imports/histories": {"formats": []},
        **{f"POST /{kind}": {"name": "x", "url": "x"} for kind in ("connectors", "webhooks")},
        **{f"DELETE /{kind}/{{name}}": {} for kind in ("connectors", "webhooks")},
        "POST /connectors/{name}/check": {},
        "POST /connectors/{name}/sign-in": {},
        "POST /connector-sign-ins": {"redirected_to": "x"},
        "POST /connectors/{name}/allowances": {"tool": "x", "allowed": True},
        "POST /webhooks/{name}/digests": {},
        "POST /deliveries/{job}/retry": {},
        "GET /webhooks": {},
        "GET /deliveries": {},
        "PUT /budgets": {"monthly_usd": 1},
        "GET /doctor": {},
        "POST /doctor/trials": {},
        "POST /doctor/trials/dry-run": {},
        "POST /models/refresh": {},
        "PUT /models": {"model": "m"},
        "POST /prices/update": {},
        "POST /prices/update/file": FILES,
        "GET /users": {},
        **{f"{method} /users/{{name}}/left": {} for method in ("GET", "POST")},
        **{f"GET /audit{part}": {} for part in ("", "/export")},
        "POST /users": {"name": "x", "role": "viewer"},
        "PATCH /users/{name}": {},
        "POST /users/{name}/link": {},
        "GET /sso": {},
        "PUT /sso/passwords": {"enabled": True},
        "PUT /sso/domains/{domain}": {"role": "viewer"},
        "DELETE /sso/domains/{domain}": {},
        "DELETE /sso/identities/{name}": {},
    },
}
# For pages, the least role that may POST. Those that aren't listed take only GET, from anyone signed in.
PAGES = {
    "viewer": """/sign-out/ /tokens/ /tokens/1/revoke/ /connect/ /employees/1/dry-run/
        /employees/1/chat/dry-run/ /chats/1/dry-run/ /triage/ /notes/ /jobs/dismiss/
        /spaces/1/remove/ /account/link/ /account/unlink/ /review/skill/ /projects/1/trial/""",
    "member": """/hire/ /employees/1/edit/ /employees/1/archive/ /employees/1/restore/
        /employees/1/run/ /employees/1/chat/ /chats/1/ /schedules/1/run/ /schedules/1/pause/
        /schedules/1/resume/ /schedules/1/take/ /memory/1/ /memory/add/1/ /memory/1/supersede/
        /memory/1/cues/ /distill/cues/ /memory/1/holds/ /memory/1/anchors/ /review/moved/1/retract/
        /review/ /review/list/ /distill/ /import/sessions/ /import/skills/ /import/employees/ /import/memory/
        /import/sessions/1/confirm/ /jobs/1/confirm/ /jobs/1/cancel/ /skills/1/remove/
        /spaces/ /own-space/ /spaces/1/add/ /memory/1/share/ /memory/1/project/ /sessions/1/project/
        /projects/1/ /projects/1/merge/ /projects/1/keep-apart/ /distill/orders/ /review/dropped/ /review/reports/
        /import/meeting/ /hire/1/ /approvals/1/allow/ /approvals/1/deny/
        /spaces/1/retention/ /progress/tidy/""",
    "admin": """/people/ /people/1/access/ /people/1/link/ /spend/prices/ /spend/prices/remove/ /spend/calls/1/resolve/
        /memory/1/erase/ /sessions/1/erase/ /spend/calls/1/correct/ /spend/models/ /doctor/
        /spend/models/refresh/ /spend/prices/update/
        /spaces/1/close/ /sessions/1/move/ /secrets/ /secrets/1/ /import/histories/
        /connectors/ /connectors/1/check/ /connectors/1/allow/ /connectors/1/remove/ /connectors/1/sign-in/
        /spend/budgets/ /webhooks/ /webhooks/1/digest/ /webhooks/1/remove/ /webhooks/deliveries/1/retry/
        /people/sso/ /people/sso/passwords/ /people/sso/domains/1/remove/ /people/1/unlink/ /demo/
        /people/1/left/""",
}
ONLY_ADMINS_READ = {"/audit/"}
SCOPES = {
    "agent": {
        "/me",
        "/hooks",
        "/sync",
        "/memory-block",
        "/tools",
        "/tools/{name}",
        "/employees/{id}/tools",
        "/employees/{id}/tools/{name}",
        "/employees/{id}/memory-block",
    },
    "capture": {"/me", "/capture/missing", "/capture/turns"},
}
SCOPES["laptop"] = {*SCOPES["agent"], *SCOPES["capture"], "/distillations/next", "/distillations/submit"}
SCOPES["laptop"] |= {"/distillations/outlook", "/distillations/give-back"}
SCOPES["laptop"] |= {"/verify/subjects", "/verify/results", "/why"}


@pytest.fixture(autouse=True)
def _something_to_ask_about(settings):
    settings.IS_ONE_MACHINE = True
    add_examples()
    hire("1")
    remember("Hello", "transcript", "example", session=SESSION)


def is_refused(send):
    with transaction.atomic():
        status = send().status_code
        transaction.set_rollback(True)
    assert status < 500 or status == 503
    return status == 403


def test_every_route_needs_its_role_and_its_scope():
    paths = root.get_openapi_schema(path_prefix="/")["paths"]
    listed = {route: (role, body) for role, routes in ROUTES.items() for route, body in routes.items()}
    clients = {role: Api(role, role) for role in ROLES}
    for scope in SCOPES:
        clients[scope] = Api("admin", "admin")
        secret = create_token(actor=COMMAND_LINE, name="admin", scope=Scope(scope))[1]
        clients[scope].defaults["HTTP_AUTHORIZATION"] = f"Bearer {secret}"

    for method, path in [(method.upper(), path) for path, item in paths.items() for method in item]:
        least, body = (
            listed.get(f"{method} {path}", ("viewer", {})) if method == "GET" else listed[f"{method} {path}"]
        )
        address = re.sub(r"\{\w+\}", "1", path.replace("{store}", "semantic")) + "?model=m"

        def send(client, method=method, address=address, body=body):
            return (
                client.post(f"/api/v1{address}", {FILES: upload("a", "x"), "file": upload("a", "x")})
                if body == FILES
                else client.send(method, address, body)
            )

        refused = {who for who, client in clients.items() if is_refused(lambda client=client: send(client))}
        assert refused == {
            *ROLES[: ROLES.index(least)],
            *(scope for scope in SCOPES if path not in SCOPES[scope]),
        }, (method, path)


def test_every_page_needs_its_role(cli, provider):
    least = {path: role for role, paths in PAGES.items() for path in paths.split()}
    record, chat = (
        Record.objects.filter(origin="distilled").first(),
        cli("chat", "1", "--message", "Hi", "--online"),
    )
    real = {
        "memory/1": f"memory/{record.pk}",
        "add/1": "add/semantic",
        "chats/1": f"chats/{chat['conversation']}",
    }
    real |= {
        "/import/sessions/1": f"/import/sessions/{chat['job']}",
        **{
            f"sessions/1/{verb}": f"sessions/{Session.objects.first().pk}/{verb}"
            for verb in ("erase", "move", "project")
        },
        "projects/1": f"projects/{Project.objects.get().pk}",
    }
    body = FORM | {
        "goal": "x",
        "digest": "x",
        "message": "x",
        "reason": "x",
        "action": "approve",
        "record": record.pk,
        "session": "x",
    }
    body |= {
        "records": record.pk,
        "verdict": "approved",
        "role": "viewer",
        "name": "x",
        "to": "x",
        "billed": "no",
        "enabled": "true",
        "model": "m",
        "input": 0,
        "output": 0,
    }

    for path in {path for path in every_path() if not path.startswith("/api/")} - OPEN:
        address = path
        for placeholder, value in real.items():
            address = address.replace(f"{placeholder}/", f"{value}/")
        for role in ROLES:
            client = signed_in(role, role)
            if path in least:
                refused = is_refused(
                    lambda client=client, address=address: client.post(f"{address}?model={MODEL}", body)
                )
                assert refused == (ROLES.index(role) < ROLES.index(least[path])), (role, path)
            else:
                assert client.post(address).status_code == 405, (role, path)
                is_closed = path in ONLY_ADMINS_READ and role != "admin"
                assert (client.get(address).status_code == 403) == is_closed, (role, path)
