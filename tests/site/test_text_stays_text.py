"""Script, HTML and terminal escapes, put into every text that people or models can supply."""

import json
import re
from html.parser import HTMLParser

import pytest

from tests.support.factories import MODEL, claude_lines, employee_file, skill_text, upload, write_files
from tests.support.provider import Reply

MARKUP = "\"'></title></textarea></pre><script>evil()</script><img src=x onerror=evil()><evil evil=1>"
HOSTILE = f"Mind {MARKUP} [a](javascript:evil()) ![b](http://127.0.0.1/evil) `<evil>` \x1b[2J\x9b2J\x07\u202e the gap"
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def chat(cli, provider, api, tmp_path):
    """Fills the store, and gives the id of its conversation."""
    title = {"type": "custom-title", "customTitle": HOSTILE, "sessionId": MARKUP}
    history = [title, *claude_lines(HOSTILE, HOSTILE, session=MARKUP, cwd=HOSTILE)]
    skill = skill_text("audit", HOSTILE, json.dumps(HOSTILE))
    employee = employee_file(
        stores=["semantic", "transcript", "episodic"],
        agents=["ana", "team"],
        identity=HOSTILE,
        skills=["audit"],
        connectors=[{"name": "mail", "description": HOSTILE}],
        schedule=[{"cron": "0 9 * * 1", "goal": HOSTILE}],
    )
    employee["soul"]["name"] = MARKUP
    files = {
        "h/a.jsonl": history,
        "s/audit/SKILL.md": skill,
        's/audit/"><evil evil=1>\x1b[2J.md': "x",
        "ana.json": employee,
    }
    write_files(tmp_path, files)
    cli("import", "--skills", tmp_path / "s", "--write")
    cli("employee", "import", tmp_path / "ana.json", "--write")

    claims = [(HOSTILE, HOSTILE), (f"Again: {HOSTILE}", HOSTILE), (HOSTILE, f"Unsaid {HOSTILE}")]
    records = [{"kind": "decision", "text": t, "quote": q, "alternatives": [HOSTILE]} for t, q in claims]
    provider.will(json.dumps({"records": records}))
    cli("import", tmp_path / "h", "--distill", "--online", "--model", MODEL, "--write")
    first, second = (record["id"] for record in cli("review", "list"))
    cli("review", "comment", first, "--agent", "team", "--text", HOSTILE)
    cli("review", "reject", second, "--agent", "team", "--reason", HOSTILE)
    fact = {"id": MARKUP, "fact": HOSTILE, "concept": HOSTILE, "associations": [HOSTILE]}
    cli("memory", "semantic", "add", "--agent", "team", "--record", fact)
    cli("token", "create", "mel", "--label", HOSTILE)

    provider.default = lambda request: Reply(HOSTILE)
    cli("employee", "run", "ana", "--goal", HOSTILE, "--online")
    provider.will(Reply(status=400, error=HOSTILE), Reply(status=500, error=HOSTILE))
    for _ in range(2):
        cli.refusal("employee", "run", "ana", "--goal", HOSTILE, "--online")
    tools = [("memory_propose", {"store": "semantic", "text": HOSTILE}), (HOSTILE, {HOSTILE: HOSTILE})]
    provider.will(Reply(HOSTILE, tools=tools))
    ident = cli("chat", "ana", "--message", HOSTILE, "--online")["conversation"]
    cli("chat", "ana", "--resume", ident, "--message", f"/compress {HOSTILE}", "--online")
    return ident


class Markup(HTMLParser):
    """A page's own links, and whatever in it a browser would run or fetch on the text's behalf."""

    def __init__(self, html):
        super().__init__()
        self.links, self.acts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_foreign = tag in ("script", "img") and not given.get("src", "").startswith("/static/")
        if (
            is_foreign
            or {"evil", "onerror"} & {tag, *given}
            or given.get("href", "").startswith("javascript")
        ):
            self.acts.append(self.get_starttag_text())
        if tag == "a" and given.get("href", "").startswith("/"):
            self.links.append(given["href"])


def test_no_page_obeys_it(chat, admin, work):
    bad_file = upload('"><evil evil=1>.jsonl', [*claude_lines(HOSTILE, session="s2"), HOSTILE])
    admin.post("/import/sessions/", {"files": bad_file, "agent": "team"})
    work()
    pages = [
        admin.post("/employees/ana/dry-run/", {"goal": HOSTILE}),
        admin.post(f"/chats/{chat}/dry-run/", {"message": HOSTILE}),
        admin.post("/triage/", {"text": f"Crash: {HOSTILE}"}),
        admin.post("/notes/", {"text": f"Decision: {HOSTILE}"}),
        *(admin.get(f"/{name}/", {"q": HOSTILE}) for name in ("memory", "sessions", "skills")),
        admin.get("/memory/find/", {"agent": HOSTILE, "id": HOSTILE}),
        admin.get("/distill/", {"model": "claude-haiku-5-5"}),
    ]
    assert all("evil()" in page.text for page in pages)

    seen = set()
    for page in pages:  # It grows by each new link.
        markup = Markup(page.text)
        assert markup.acts == [], page.request["PATH_INFO"]
        for link in {re.sub(r"#.*|\?month=.*", "", link) for link in markup.links} - seen:
            seen.add(link)
            response = admin.get(link, follow=True)
            if response["Content-Type"].startswith("text/html"):
                pages.append(response)
            else:
                assert response["Content-Disposition"].startswith("attachment"), link
    assert sum("evil()" in page.text for page in pages) > 40


def test_no_command_lets_a_terminal_obey_it(chat, cli, tmp_path):
    team, pending = ("--agent", "team"), cli("review", "list", "--agent", "team")[0]["id"]
    commands = [
        ("import", tmp_path / "h"),
        ("import", "--skills", tmp_path / "s"),
        ("import", tmp_path / HOSTILE.replace("/", "")),
        *(("memory", store, "list", *team) for store in ("semantic", "decision", "transcript")),
        ("memory", "search", HOSTILE, *team),
        *(("memory", "show", ident, *team) for ident in (MARKUP, pending, HOSTILE)),
        ("session", "show", MARKUP, *team),
        ("session", "distill", *team, "--model", "claude-haiku-5-5"),
        *((noun, "list") for noun in ("session", "review", "skill", "conversation", "job", "token")),
        ("review", "dropped"),
        ("skill", "show", "audit"),
        *(("employee", verb, "ana") for verb in ("show", "runs", "memory")),
        *(("employee", "run", "ana", "--goal", HOSTILE, *flags) for flags in ((), ("--online",))),
        *(("chat", "ana", "--resume", chat, "--message", HOSTILE, *flags) for flags in ((), ("--online",))),
        ("conversation", "show", chat),
        ("spend",),
        *((name, "-") for name in ("triage", "notes")),
    ]
    for command in commands:
        for flags in ((), ("--json",)):
            done = cli.run(*command, *flags, stdin=f"Decision: {HOSTILE}".encode())

            assert "evil" in done.out + done.err, (command, flags)
            assert not OBEYED.search(done.out + done.err), (command, flags)
