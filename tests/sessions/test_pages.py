from foundation.jobs.models import Job
from memory.models import Record, Session
from tests.support.factories import DATA, claude_lines, upload, write_files, zipped

HISTORY = {
    "p/a.jsonl": claude_lines("Kale <b>now</b>", "Yes"),
    "p/b.jsonl": claude_lines("Private", session="s2"),
    "p/c.jsonl": "junk",
}


def test_a_worker_previews_and_only_the_chosen_sessions_go_to_the_chosen_agent(member, work):
    assert "Everyone who is signed in can read" in member.get("/import/sessions/").text
    member.post("/import/sessions/", {"files": upload("h.zip", zipped(HISTORY)), "agent": "team"})
    preview = work()
    page = member.get(f"/jobs/{preview.pk}/").text
    assert ("Kale &lt;b&gt;" in page, "h.zip/p/c.jsonl" in page, Record.objects.count()) == (True, True, 0)

    assert member.post(f"/import/sessions/{preview.pk}/confirm/", {"agent": "garden"}).status_code == 422
    member.post(f"/import/sessions/{preview.pk}/confirm/", {"session": ["s1"], "agent": "garden"})
    work()

    assert list(Session.objects.values_list("agent", "ident")) == [("garden", "s1")]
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
    assert [turn["text"] for turn in api.read("/sessions/turns", agent="team", id="s1")["items"]] == [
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
