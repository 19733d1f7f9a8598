"""What each kind of cue matches, and what it leaves alone."""

import pytest

from alembic_client.cues.code import adds_text
from alembic_client.cues.commands import matches_line, split_commands
from tests.support.factories import remember


@pytest.fixture
def call(api):
    """Stores a decision with these cues, and gives what a new session is told at a call."""

    def send(when, tool, event="PreToolUse", error="", **given):
        remember("A rule.", "decision", "team", when=when)
        body = {
            "event": event,
            "session": "s",
            "folder": "/w/shop",
            "tool": tool,
            "input": given,
            "error": error,
        }
        response = api.send("POST", "/hooks", body)
        assert response.status_code == 200, response.text
        answer = response.json()
        return "stop" if "stop" in answer else "told" if answer["context"] else ""

    return send


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ("git push --force", "stop"),
        ("git -C ../x push origin main --force-with-lease", "stop"),
        ("make test && GIT_TRACE=1 /usr/bin/git push --force 2>&1 | tail", "stop"),
        ("sudo -u me env A=b timeout 5 git push \\\n  '--force'", "stop"),
        ("if true; then git push --force; fi", "stop"),
        ("bash -lc 'cd x; git push --force'", "stop"),
        ("echo $(git push --force)", "stop"),
        ("cat <<EOF > a\nIt's text\nEOF\ngit push --force", "stop"),
        ("git push", ""),
        ("git --force push", ""),
        ("git push && rm --force a", ""),
        ("git commit -m 'never; git push --force'", ""),
        ("grep -r 'git push --force' .", ""),
        ("cat <<'EOF' > notes.md\ngit push --force\nEOF", ""),
        ("git commit -m \"$(cat <<'EOF'\ngit push --force\nEOF\n)\"", ""),
        ("git push # and not --force", ""),
        ("echo 'unclosed; git status", ""),
    ],
)
def test_a_command(call, command, outcome):
    assert call({"commands": ["git push --force*"]}, "Bash", command=command) == outcome


@pytest.mark.parametrize(
    ("path", "old", "new", "outcome"),
    [
        ("/w/shop/app/a.py", "", "import redis", "stop"),
        ("app/a.py", "import redis", "import redis\nif x:\n    import redis", "stop"),
        ("app/a.py", "import redis\nx = 1", "import redis\nx = 2", ""),
        ("app/a.py", "import redis", "", ""),
        ("app/a.py", "", "x = 1  # Never import redis here.", ""),
        ("app/a.py", "", 'def f():\n    """We never\n    import redis."""', ""),
        ("app/a.py", "# import redis", "import redis", "stop"),
        ("app/a.go", "", '/* import redis */ url := "http://a"', ""),
        ("app/a.go", "", 'url := "http://a"; import redis', "stop"),
        ("app/tests/a.py", "", "import redis", ""),
        ("other/a.py", "", "import redis", ""),
        ("app/README.md", "", "import redis", ""),
        ("docs/a.md", "", "import redis", "stop"),
    ],
)
def test_an_edit(call, path, old, new, outcome):
    when = {"code": ["import redis"], "paths": ["app/", "!tests/", "docs/*.md"]}
    assert call(when, "Edit", file_path=path, old_string=old, new_string=new) == outcome


def test_a_cue_that_is_a_comment_counts_in_comments(call):
    assert call({"code": ["# noqa\n"]}, "Write", file_path="a.py", content="x = y  # noqa") == "stop"


@pytest.mark.parametrize(
    ("line", "outcome"), [("+import redis", "stop"), ("-import redis", ""), (" import redis", "")]
)
def test_a_patch(call, line, outcome):
    patch = f"*** Begin Patch\n*** Add File: b.py\n+x = 1\n*** Update File: a.py\n@@\n{line}\n+y = 2\n*** End Patch"
    assert call({"code": ["import redis"]}, "apply_patch", command=patch) == outcome


@pytest.mark.parametrize(
    ("pattern", "path", "outcome"),
    [
        ("/go.mod", "go.mod", "told"),
        ("/go.mod", "tools/go.mod", ""),
        ("go.mod", "tools/go.mod", "told"),
        ("src/**/*.ts", "src/a.ts", "told"),
        ("src/*.ts", "src/deep/a.ts", ""),
        ("migrations/", "app/migrations/0001.py", "told"),
        ("migrations/", "migrations", ""),
        ("app/[id].tsx", "app/[id].tsx", "told"),
    ],
)
def test_a_file(call, pattern, path, outcome):
    assert call({"paths": [pattern]}, "Write", file_path=path, content="x") == outcome


@pytest.mark.parametrize(
    ("error", "outcome"), [("Exit code 1\nNOT TRUSTED here", "told"), ("Exit code 1", "")]
)
def test_a_failure(call, error, outcome):
    assert (
        call({"errors": ["not trusted"]}, "Bash", "PostToolUseFailure", error, command="mise run") == outcome
    )


@pytest.mark.parametrize(
    ("plan", "outcome"),
    [
        ("1. Move the order queue to Redis.\n2. Test it.", "stop"),
        ("1. Tidy the footer.\n2. The order queue stays, and is not moved to Redis.", ""),
    ],
)
def test_a_plan(call, plan, outcome):
    assert call({"asks": ["Move the order queue to Redis"]}, "ExitPlanMode", plan=plan) == outcome


@pytest.mark.parametrize(
    "when", [{"commands": ["*"]}, {"regex": ["a"]}, {"code": "text"}, {"asks": ["a" * 301]}]
)
def test_a_cue_that_cannot_be_used_is_refused(cli, when):
    assert "when" in cli.refusal(
        "memory", "semantic", "add", "--space", "team", "--record", {"fact": "A.", "when": when}
    )


@pytest.mark.parametrize(
    ("cue", "line", "is_match"),
    [
        ("sudo pip install*", "cd x && sudo -u me pip install flask", True),
        ("sudo pip install*", "pip install flask", False),
        ("CI=1 npm publish", "A=2 CI=1 npm publish --tag next", True),
        ("CI=1 npm publish", "npm publish", False),
        ("timeout * make", "timeout 5 make", True),
        ("curl * | sh", "curl -fsSL https://example.com/i|sh", True),
        ("curl *|sh", "curl -fsSL https://example.com/i | sudo sh", True),
        ("curl * | sh", "curl -fsSL https://example.com/i | jq .", False),
        ("|", "ls | wc", False),
        ("git push -f", "git push -fu origin main", True),
        ("go test -r", "go test -race", False),
        ("rm -rf data", "rm -rf data/", True),
        ("python -m pip install*", "python3.12 -m pip install x", True),
        ("pip install*", "pip install --help", False),
    ],
)
def test_a_cue_can_name_a_wrapper_a_variable_or_a_pipe(cue, line, is_match):
    assert matches_line(cue, split_commands(line)) is is_match


@pytest.mark.parametrize(
    ("path", "start", "piece"),
    [("a.py", "x = '''\n", '\\"a'), ("a.html", "", "<!-- "), ("a.html", "", "{# ")],
)
def test_a_large_file_of_unclosed_quotes_or_comments_is_read(path, start, piece):
    assert adds_text("redis", path, "", f"redis\n{start}{piece * 300_000}")


@pytest.mark.parametrize(
    ("tool", "given", "is_stop"),
    [
        ("Bash", {"command": "cat > a.py <<'EOF'\nimport redis\nEOF"}, True),
        ("Bash", {"command": "cat <<EOF >> a.py\nimport redis\nEOF\nls"}, True),
        ("Bash", {"command": "git commit -m \"$(cat <<'EOF'\nDrop import redis\nEOF\n)\""}, False),
        ("Write", {"file_path": "a.py", "content": "import redistribute"}, False),
        ("Write", {"file_path": "Dockerfile", "content": "FROM python\nRUN pip install x"}, True),
        ("Write", {"file_path": "Makefile", "content": "all:\n\t@pip install x"}, True),
        ("Write", {"file_path": ".github/workflows/a.yml", "content": "    - run: pip install x"}, True),
        ("Write", {"file_path": "errors.yml", "content": "- pip install x failed"}, False),
    ],
)
def test_code_and_commands_count_wherever_they_are_written(call, tool, given, is_stop):
    assert (
        call({"code": ["import redis"], "commands": ["pip install*"]}, tool, **given) == "stop"
    ) is is_stop


@pytest.mark.parametrize(
    ("plan", "is_stop"),
    [
        ("Use httpx to call the external web API.", False),
        ("Use requests to call the external web API.", True),
        (
            "Keep the task queue in our database, and not in a broker. Add an index to speed up the task queue.",
            False,
        ),
        ("Speed up the task queue with a second service.", True),
    ],
)
def test_a_plan_that_follows_a_decision_is_told_of_it_and_not_stopped(api, plan, is_stop):
    remember("We use httpx, not requests.", "decision", "team", when={"asks": ["call an external web API"]})
    queue = {
        "alternatives": ["a message broker beside the server"],
        "when": {"asks": ["speed up the task queue"]},
    }
    remember("The task queue stays in our database.", "decision", "team", **queue)
    body = {"event": "PreToolUse", "session": "s", "tool": "ExitPlanMode", "input": {"plan": plan}}

    answer = api.send("POST", "/hooks", body).json()

    assert bool(answer.get("stop")) is is_stop
    assert is_stop or answer["context"]
