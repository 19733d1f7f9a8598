from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import team
from foundation.accounts.actors import COMMAND_LINE
from memory.core.records import Status
from memory.models import Record, Session
from memory.projects.models import Project
from memory.queries import search_records
from memory.search import matches
from tests.support.factories import claude_lines, hire, propose, remember, skill_text, write_files


def test_no_pages_query_count_grows_with_its_rows(cli, admin, api_as, provider, tmp_path):
    api = api_as("admin")
    record = remember("Every employee reads this.", agent="team")

    def grow(employees, skills):
        names = [f"skill-{number}" for number in range(skills)]
        cli(
            "import",
            "--skills",
            write_files(tmp_path / "s", {f"{n}/SKILL.md": skill_text(n) for n in names}),
            "--write",
        )
        histories = {
            f"{n}.jsonl": claude_lines(*["Read", "Yes"] * employees, session=f"s{n}")
            for n in range(employees)
        }
        cli("import", write_files(tmp_path / "h", histories), "--space", "team", "--write")
        for number in range(employees):
            hire(f"e{number}", stores=["semantic", "episodic"], agents=["team", f"e{number}"], skills=names)
            remember(f"Read note {number}", agent="team")
        for number in range(employees // 4):
            cli("user", "add", f"u{employees}-{number}", "--role", "viewer")
            cli("token", "create", f"u{employees}-{number}")
            last = cli("employee", "run", f"e{number}", "--goal", "Every employee reads", "--online")
        return last["run"]

    def count(run):
        pages = [
            "/",
            "/employees/",
            "/hire/",
            "/skills/",
            "/memory/",
            "/memory/?q=read&store=semantic",
            "/sessions/",
            "/runs/",
            "/spend/",
        ]
        pages += ["/jobs/", "/people/", "/tokens/", record.get_absolute_url(), f"/runs/{run}/"]
        pages += [f"/employees/e0/{tab}" for tab in ("", "edit/", "runs/", "versions/")]
        pages += [Session.objects.get(ident="s0").get_absolute_url()]
        routes = ["employees", "skills", "memory", "sessions", "runs", "jobs", "calls", "tokens", "users"]
        requests = [lambda page=page: admin.get(page) for page in pages]
        requests += [lambda route=route: api.get(f"/api/v1/{route}") for route in routes]
        # Ranking has a few optional steps, so a goal that matches nothing shows the page's own count.
        requests += [lambda: admin.post("/employees/e0/dry-run/", {"goal": "Zyzzyva"})]
        counts = []
        for request in requests:
            request()
            with CaptureQueriesContext(connection) as queries:
                assert request().status_code == 200
            counts.append(len(queries))
        return counts

    assert count(grow(4, 2)) == count(grow(43, 148))


def count_queries(client, page):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(page).status_code == 200
    return len(queries)


def test_the_daily_pages_of_a_team_ask_few_questions(member):
    team.fill(team.Size(approved=40, pending=30, projects=12, spaces=12))
    record = Record.objects.in_status(Status.APPROVED).filter(space="team").latest("id")
    project = Project.objects.get(name=team.MAIN).get_absolute_url()
    lists = ["/review/list/", "/projects/", "/sessions/", "/memory/", "/spaces/"]
    most = dict.fromkeys(["/", project, record.get_absolute_url(), *lists], 29)
    most |= {"/review/": 55, "/memory/?q=w1x+w30x+w500x": 40}
    for page in ("/", project):  # The first look compares the waiting claims with what stands.
        member.get(page)

    counts = {page: count_queries(member, page) for page in most}
    assert {page: count for page, count in counts.items() if count > most[page]} == {}


def test_conflicts_that_are_kept_follow_every_change(cli, member):
    propose("Invoices are sent on the first Monday of the month.")
    assert "may conflict" not in member.get("/").text

    remember("Invoices are sent on the last Friday of the month.", id="old")
    assert "may conflict" in member.get("/").text

    cli("memory", "retract", "old", "--space", "ana", "--reason", "Wrong")
    assert "may conflict" not in member.get("/").text

    remember("Invoices are sent on the second Friday of the month.")
    assert "may conflict" in member.get("/").text

    cli("user", "add", "ali", "--role", "member")
    cli("space", "close", "ana", "--member", "ali")
    assert "Invoices" not in member.get("/").text


def test_a_search_asks_only_the_spaces_that_hold_a_word_and_finds_the_same(monkeypatch):
    team.fill(team.Size(approved=40, pending=10, projects=12, spaces=12))
    query = " ".join(f"w{number}x" for number in range(60))

    def search():
        with CaptureQueriesContext(connection) as queries:
            found = search_records(query, limit=50, actor=COMMAND_LINE)
        return [(one.pk, one.fit) for one in found], sum(len(one["sql"]) for one in queries)

    found, asked = search()
    monkeypatch.setattr(matches, "FEW_SPACES", 1000)
    found_in_all, asked_of_all = search()

    assert len(found) == 50
    assert found == found_in_all
    assert asked < asked_of_all
