from foundation.jobs.models import Job
from memory.models import Record, Session
from tests.support.factories import DATA, MODEL, claude_lines, upload, write_files, zipped
from tests.support.pages import button

HISTORY = {
    "p/a.jsonl": claude_lines("Kale <b>now</b>", "Yes"),
    "p/b.jsonl": claude_lines("Private", session="s2"),
    "p/c.jsonl": "junk",
}


def test_a_worker_previews_and_only_the_chosen_sessions_go_to_the_chosen_space(cli, member, work):
    cli("space", "create", "garden")
    assert "team, for everyone who is signed in" in member.get("/import/sessions/").text
    member.post("/import/sessions/", {"files": upload("h.zip", zipped(HISTORY)), "agent": "team"})
    preview = work()
    page = member.get(f"/jobs/{preview.pk}/").text
    assert "Kale &lt;b&gt;" in page
    assert "h.zip/p/c.jsonl" in page
    assert Record.objects.count() == 0

    assert member.post(f"/import/sessions/{preview.pk}/confirm/", {"agent": "garden"}).status_code == 422
    member.post(f"/import/sessions/{preview.pk}/confirm/", {"session": ["s1"], "agent": "garden"})
    work()

    assert list(Session.objects.values_list("space", "ident")) == [("garden", "s1")]
    assert "Private" not in str(list(Job.objects.values()))


def test_the_api_does_the_same_and_a_skipped_session_can_come_later(api, work):
    def preview():
        return api.post("/api/v1/imports/sessions", {"files": [upload("h.zip", zipped(HISTORY))]}).json()[
            "id"
        ], work()

    api.send("POST", f"/imports/sessions/{preview()[0]}/confirm", {"only": ["s2"]})
    assert work().result["new"] == 1
    api.send("POST", f"/jobs/{preview()[0]}/confirm")

    assert work().result["new"] == 2
    assert [turn["text"] for turn in api.read("/sessions/turns", agent="mel-private", id="s1")["items"]] == [
        "Kale <b>now</b>",
        "Yes",
    ]


def test_the_sessions_page_searches_filters_and_links_to_each_turn(cli, viewer, tmp_path):
    write_files(
        tmp_path, {"a.jsonl": claude_lines("Opening", *(f"Turn {n}" for n in range(1, 150)), "Rhubarb")}
    )
    cli("import", tmp_path, DATA / "session-cases" / "19-codex-doubled.jsonl", "--write")

    def titles(**filters):
        return [session.title for session in viewer.get("/sessions/", filters).context["page"].rows]

    assert titles(q="rhubarb") == titles(q="openi") == titles(source="claude") == ["Opening"]
    assert titles(agent="nobody") == []
    turn = Record.objects.get(text="Rhubarb")
    link = f"{Session.objects.get(ident='s1').get_absolute_url()}?turn={turn.pk}"
    assert link in viewer.get(turn.get_absolute_url()).text
    assert f'id="turn-{turn.pk}"' in viewer.get(link).text


def test_a_preview_is_its_uploaders_alone(member, admin, api_as, work):
    member.post("/import/sessions/", {"files": upload("diary.zip", zipped(HISTORY)), "agent": "team"})
    job, other = work().pk, api_as("admin")

    refusals = [
        *(
            admin.get(f"/jobs/{job}/"),
            other.get(f"/api/v1/jobs/{job}"),
            other.send("POST", f"/jobs/{job}/cancel"),
        ),
        *(admin.post(f"{path}/{job}/confirm/", {"session": "s2"}) for path in ("/jobs", "/import/sessions")),
        *(other.send("POST", f"{path}/{job}/confirm") for path in ("/jobs", "/imports/sessions")),
    ]

    assert {response.status_code for response in refusals} == {403}
    assert other.read("/jobs")["items"] == []
    assert "diary" not in admin.get("/jobs/").text
    assert Job.objects.count() == 1
    assert "Private" in member.get(f"/jobs/{job}/").text


def test_changing_the_agent_counts_again_and_keeps_what_was_unticked(cli, member, work, tmp_path):
    cli("import", write_files(tmp_path, HISTORY), "--agent", "garden", "--write")
    member.post("/import/sessions/", {"files": upload("h.zip", zipped(HISTORY)), "agent": "team"})

    button(member.get(f"/jobs/{work().pk}/"), "Import").press(agent="garden", session="s1")
    again = work()

    assert again.result["written"] is False
    assert again.result["agent"] == "garden"
    assert again.result["new"] == 0
    assert button(member.get(f"/jobs/{again.pk}/"), "Import").fields["session"] == ["s1"]


def test_a_superseded_turn_keeps_its_place_and_a_long_one_says_that_it_is_cut(cli, api, viewer, tmp_path):
    cli(
        "import",
        write_files(tmp_path, {"a.jsonl": claude_lines("One", "Two", "Long " * 5000)}),
        "--space",
        "team",
        "--write",
    )
    before, ident = Session.objects.get(), "import-s1-0"
    for text in ("Uno", "Eins"):
        ident = cli(
            "memory", "supersede", ident, "--agent", "team", "--record", {"role": "user", "text": text}
        )["id"]

    page = viewer.get(before.get_absolute_url())
    first = api.read("/sessions/turns", agent="team", id="s1", limit=2)
    turns = first["items"] + api.read("/sessions/turns", agent="team", id="s1", cursor=first["next"])["items"]
    [request, *_] = cli("session", "distill", "--agent", "team", "--model", MODEL)["requests"]

    assert [turn.text[:4] for turn in page.context["page"].rows] == ["One", "Uno", "Eins", "Two", "Long"]
    assert turns == cli("session", "show", "s1", "--agent", "team")["transcript"]
    assert request["messages"][0]["content"].index("Eins") < request["messages"][0]["content"].index("Two")
    assert Session.objects.get().ended_at == before.ended_at
    assert "first 20,000 of its 24,999" in page.text
