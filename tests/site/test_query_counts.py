from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.models import Session
from tests.support.factories import claude_lines, hire, remember, skill_text, write_files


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
