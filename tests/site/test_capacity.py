"""People's turns never wait behind background work, or behind a provider's silence."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psycopg
import pytest

from foundation.gateway.models import Call
from foundation.jobs.lanes import UNATTENDED_CALLS
from operations.database import POOL_SIZE
from tests.support.factories import MODEL, claude_lines, employee_file, hire, write_files
from tests.support.installation import finished, wait_for
from tests.support.provider import Reply
from tests.support.threads import in_background


def test_chats_run_side_by_side_while_distillations_fill_their_lane(installation, provider, tmp_path):
    sessions = [f"s{number}" for number in range(UNATTENDED_CALLS.width + 2)]
    history = {f"{one}.jsonl": claude_lines(f"Said in {one}", session=one) for one in sessions}
    installation("import", write_files(tmp_path / "h", history), "--write")
    api = installation.serve().api()
    api.put("/employees/ana", json=employee_file())
    distilling, chatting = provider.gate(), provider.gate()
    provider.default = lambda request: Reply(
        '{"records": []}', gate=chatting if "tools" in request else distilling
    )

    def distil(session):
        choice = {"agent": "team", "model": MODEL, "sessions": [session]}
        digest = api.post("/distillations/dry-run", json=choice).json()["digest"]
        return api.post("/distillations", json=choice | {"digest": digest})

    distillations = list(map(distil, sessions))
    wait_for(lambda: len(provider.requests) == UNATTENDED_CALLS.width)
    chats = [api.post("/employees/ana/chat", json={"message": "Hi"}) for _ in range(20)]
    wait_for(
        lambda: len(provider.requests) == UNATTENDED_CALLS.width + 20
    )  # All at once, with none answered.
    chatting.set()

    assert {finished(api, chat)["state"] for chat in chats} == {"done"}
    assert len(provider.requests) == UNATTENDED_CALLS.width + 20
    distilling.set()
    assert {finished(api, one)["state"] for one in distillations} == {"done"}


@pytest.mark.parametrize("silence", ["before any answer", "after some text"])
def test_stop_frees_the_worker_though_the_provider_sends_nothing(api, member, provider, work, silence):
    hire()
    never = provider.gate()
    provider.default = lambda request: Reply("Half", gate=never) if "text" in silence else never.wait(600)
    job = api.send("POST", "/employees/ana/chat", {"message": "Hi"}).json()

    with in_background(work) as worker:
        wait_for(lambda: provider.requests)
        api.send("POST", f"/jobs/{job['id']}/cancel")
        try:
            worker.result(30)
        finally:
            never.set()

    status = api.read(f"/conversations/{job['conversation']}")
    assert Call.objects.get().state == "unknown"
    assert status["cost_usd"] == "0"
    assert status["reserved_usd"] != "0"
    assert "Reserved</a>" in member.get(f"/chats/{job['conversation']}/").text


@pytest.mark.postgresql
def test_more_clients_than_postgresql_has_connections_are_all_served(shared_server):
    installation, api = shared_server.installation, shared_server.api()
    [(most,)] = installation.execute("SHOW max_connections")
    clients = int(most) + 50

    with (
        httpx2.Client(
            base_url=api.base_url,
            headers=api.headers,
            timeout=60,
            limits=httpx2.Limits(max_connections=clients),
        ) as many,
        ThreadPoolExecutor(clients) as pool,
    ):
        statuses = set(pool.map(lambda _: many.get("/spend").status_code, range(2 * clients)))

    ours = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    assert statuses == {200}
    assert 1 < installation.execute(f"SELECT count(*) {ours}")[0][0] <= POOL_SIZE


@pytest.mark.postgresql
def test_clients_that_hang_up_take_no_connection_with_them(shared_server):
    installation, api = shared_server.installation, shared_server.api()
    api.get("/spend")
    request = f"GET /api/v1/spend HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: {api.headers['Authorization']}\r\n\r\n"

    with psycopg.connect(installation.env["ALEMBIC_DATABASE_URL"]) as blocker:
        blocker.execute("LOCK TABLE gateway_call")
        clients = [socket.create_connection(("127.0.0.1", api.base_url.port)) for _ in range(POOL_SIZE)]
        for client in clients:
            client.sendall(request.encode())
        wait_for(
            lambda: installation.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0] >= POOL_SIZE
        )
        for client in clients:
            client.close()
        httpx2.get(f"{shared_server.url}/healthz")  # By its answer, the server has seen them go.

    assert api.get("/spend").status_code == 200
