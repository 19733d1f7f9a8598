import pytest

from employees import engine
from foundation.accounts.actors import ANYONE
from foundation.jobs.models import Job
from memory.core.records import Store
from memory.models import Record
from memory.queries import list_records
from memory.recall import Binding, recall
from tests.conftest import Api
from tests.spaces.conftest import MARKER, SAID, facts
from tests.support.factories import MODEL, claude_lines, hire, remember, upload
from tests.support.pages import button
from tests.support.provider import Reply

SEARCH = Reply("", tools=[("memory_search", {"query": "phrase"})])


@pytest.fixture
def secret(ali):
    remember(f"The phrase is {MARKER}.", agent="vault", id="fact")
    hire(stores=["semantic", "episodic"], agents=["ana", "vault"])


def say(api, work, message="Phrase?", **body):
    sent = api.send("POST", "/employees/ana/chat", {"message": message, **body})
    work()
    return sent.json().get("conversation", sent.status_code)


def test_the_commands_create_list_and_change_a_space(cli, ali, api):
    assert cli("space", "add", "vault", "MEL") == {
        "name": "vault",
        "private": True,
        "members": ["ali", "mel"],
        "records": 0,
        "keep_days": None,
    }
    assert cli("space", "remove", "vault", "ali")["members"] == ["mel"]
    assert [one["name"] for one in cli("space", "list")] == ["vault"]
    assert "exists already" in cli.refusal("space", "create", "VAULT")
    assert "Nobody is named" in cli.refusal("space", "create", "other", "--private", "--member", "nobody")
    assert [one["name"] for one in cli("space", "list")] == ["vault"]


def test_only_an_admin_can_take_an_open_space_from_everyone(cli, api, api_as):
    remember("Open.", agent="shop")

    assert api.send("POST", "/spaces", {"name": "shop", "private": True}).status_code == 409
    assert api.send("POST", "/spaces", {"name": "team", "private": True}).status_code == 403
    assert facts(api, "shop") == [("Open.", "active")]
    api_as("admin").send("POST", "/spaces/shop/close", {"members": ["ada"]})
    assert facts(api, "shop") == []


def test_one_click_gives_a_space_that_import_and_connect_offer_first(member):
    button(member.get("/spaces/"), "Make my private space").press()
    page = member.get("/import/sessions/")
    member.post("/own-space/")

    assert button(page, "Preview").fields["agent"] == ["mel-private"]
    assert "--space mel-private --write" in member.get("/connect/").text
    assert "mel-private-2" not in member.get("/spaces/").text


def test_an_admin_sees_that_it_exists_and_is_seen_joining(secret, ali, admin, api, api_as):
    assert api.read("/spaces")["items"] == []
    assert api_as("admin").read("/spaces")["items"][0]["records"] is None
    assert api.send("PUT", "/spaces/vault/members/mel").status_code == 404

    joined = button(admin.get("/spaces/vault/"), "Join").press()
    assert len(facts(api_as("admin"), "vault")) == 1
    button(joined, "Leave").press()
    api_as("admin").send("POST", "/users/ali/link")

    changes = [one["text"] for one in ali.read("/spaces/vault/changes")["items"]]
    assert "ada joined." in ali.page.get("/").text
    assert changes[:3] == ["ada made a sign-in link for ali.", "ada left.", "ada joined."]


def test_a_token_that_an_admin_made_for_a_member_opens_nothing_private(secret, api_as):
    client = api_as("admin")
    for _ in range(2):  # Nor does one that is made with it.
        client.defaults["HTTP_AUTHORIZATION"] = (
            "Bearer " + client.send("POST", "/tokens", {"name": "ali"}).json()["token"]
        )
        assert client.read("/me")["name"] == "ali"
        assert facts(client, "vault") == []


def test_someone_who_is_in_no_space_reads_only_the_open_ones(secret):
    assert list(list_records(actor=ANYONE)) == []
    assert recall(Binding(ANYONE, ("vault",), (Store.SEMANTIC,)), "phrase", 5) == []


def test_nobody_writes_where_they_cannot_read_or_beside_it_by_a_slip(secret, cli, api, history):
    assert (
        api.send(
            "POST", "/memory/semantic", {"agent": "vault", "record": {"id": "fact", "fact": "?"}}
        ).status_code
        == 403
    )
    assert api.send("POST", "/capture/missing", {"agent": "vault", "sessions": []}).status_code == 403
    assert "Did you mean 'vault'" in cli.refusal("import", history("Hello"), "--agent", "Vault", "--write")


def test_a_mistyped_space_is_refused_before_it_opens_anything(cli, secret, ali, history):
    def send(space):
        return ali.send("POST", "/capture/missing", {"agent": space, "sessions": []}).status_code

    assert [send(space) for space in ("vaul", "aly-private", "shop")] == [422, 422, 200]
    assert ali.send("POST", "/shares", {"agent": "vault", "id": "fact", "to": "teem"}).status_code == 422
    assert "Everyone who is signed in can read that space" in cli.run("import", history("Hello")).out
    assert ali.send("DELETE", "/spaces/vault/members/ali").status_code == 409


def test_a_job_of_a_borrowed_token_reads_nothing_private(secret, api_as, provider, work):
    client = api_as("admin")
    client.defaults["HTTP_AUTHORIZATION"] = (
        "Bearer " + client.send("POST", "/tokens", {"name": "ali"}).json()["token"]
    )
    provider.will(SEARCH)

    say(client, work)

    assert len(provider.requests) == 2
    assert MARKER not in str(provider.requests)


def test_a_proposal_goes_where_no_reader_lacks_a_space_that_it_may_have_read(secret, cli, ali, api):
    Api("bo", "member")
    cli("space", "add", "vault", "bo")
    cli("space", "create", "design", "--private", "--member", "ali", "--member", "mel")
    hire(stores=["semantic"], agents=["vault", "design"])

    ali.send("POST", "/employees/ana/tools/memory_propose", {"input": {"store": "semantic", "text": MARKER}})

    assert [one["agent"] for one in cli("review", "list")] == ["ali-private"]


def test_losing_membership_closes_a_chat_and_stops_its_waiting_turn(secret, cli, ali, provider, work):
    chat = say(ali, work)
    ali.send("POST", "/employees/ana/chat", {"message": "Again?", "conversation": chat})
    cli("space", "remove", "vault", "ali")

    assert "may no longer do it" in work().error
    assert len(provider.requests) == 1
    assert say(ali, work, conversation=chat) == 404
    assert ali.read("/conversations")["items"] == []


def test_losing_membership_in_the_middle_of_a_turn_sends_no_further_step(
    secret, cli, ali, provider, work, monkeypatch
):
    def call_tool(*arguments, real=engine.call_tool, **options):
        cli("space", "remove", "vault", "ali")
        return real(*arguments, **options)

    monkeypatch.setattr(engine, "call_tool", call_tool)
    provider.will(SEARCH)

    say(ali, work)

    assert Job.objects.get().state == "failed"
    assert len(provider.requests) == 1
    assert Record.objects.count() == 1


def test_a_members_message_does_not_close_a_colleagues_chat(secret, ali, api, provider, work):
    chat = say(api, work, "Hello")
    provider.will(SEARCH)
    say(ali, work, conversation=chat)
    say(ali, work, "/compress", conversation=chat)

    assert len(api.read(f"/conversations/{chat}/turns")["items"]) == 3
    assert MARKER not in str(provider.requests)


def test_a_write_back_from_two_private_spaces_needs_both(secret, cli, ali, provider, work):
    bo, mel = Api("bo", "member"), Api("mel", "member")
    cli("space", "create", "client", "--private", "--member", "ali", "--member", "mel")
    cli("space", "add", "vault", "bo")
    remember("The client's phrase is long.", agent="client")
    hire(stores=["semantic", "episodic"], agents=["ana", "vault", "client"])

    say(ali, work)

    assert [len(one.read("/memory/episodic")["items"]) for one in (ali, bo, mel)] == [1, 0, 0]


def test_the_block_for_agents_md_leaves_private_records_out_unless_asked(secret, cli):
    assert [MARKER in cli("employee", "memory", "ana", *flags)["block"] for flags in ([], ["--private"])] == [
        False,
        True,
    ]


def test_a_reply_paid_for_in_private_serves_no_open_space(claim, cli, api, history):
    cli("import", history(f"{SAID} The client is {MARKER}.", "Noted."), "--space", "team", "--write")

    assert api.send("POST", "/distillations/dry-run", {"agent": "team", "model": MODEL}).json()["count"] == 1


def test_a_member_erases_what_they_brought_and_nothing_else(secret, api, api_as, work):
    for client, session in ((api, "mine"), (api_as("admin"), "theirs")):
        lines = claude_lines(f"The phrase is {MARKER}.", session=session)
        client.post(
            "/api/v1/imports/sessions", {"files": upload("a.jsonl", lines), "agent": "team", "write": True}
        )
        work()

    def erase(ident):
        return api.send(
            "POST", "/erasures/session", {"agent": "team", "id": ident, "reason": "Oops"}
        ).status_code

    assert erase("theirs") == 403
    assert erase("mine") == 202
    assert work().result["copies"] == [{"agent": "team", "id": "import-theirs-0"}]  # Not the vault's.
