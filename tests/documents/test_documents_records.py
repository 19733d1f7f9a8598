import json

import pytest

from alembic_client.hook import respond
from memory.models import Record
from memory.provenance import changes
from tests.documents.samples import ACCEPTED, CLAIM, CLAUDE, MADR, RULE


@pytest.fixture
def rule(cli, repository, distil):
    """The id of a pending claim from CLAUDE.md."""
    cli("import", "--docs", repository.commit({"CLAUDE.md": CLAUDE}), "--write")
    request = distil(CLAIM, RULE, commands=["npm install"])
    assert 'speaker="document"' in request["transcript"]
    assert request["instructions"].startswith("You read passages")
    return cli("review", "list")[0]["id"]


def states(cli):
    return [(one["state"], one["reason"]) for one in cli("verify")["records"]]


def test_a_claim_from_a_document_is_never_a_persons_word(cli, rule, member):
    [claim] = cli("review", "list")
    page = member.get("/review/").text

    assert (claim["backing"], claim["document"], claim["quote"]) == ("document", "CLAUDE.md", RULE)
    assert "a document says it" in page
    assert "Document, by Ana Lima" in page
    assert "a person said it" not in page
    assert "seems to be written" not in page


@pytest.mark.parametrize("verdict", ["approve", "share", "edit"])
def test_a_record_is_gone_once_its_passage_leaves(cli, repository, rule, verdict):
    if verdict == "edit":
        cli("review", "edit", rule, "--agent", "team", "--text", "Only pnpm installs packages.")
    elif verdict == "share":
        cli("space", "create", "all")
        cli("review", "approve", rule, "--agent", "team", "--share", "all")
    else:
        cli("review", "approve", rule, "--agent", "team")
    repository.commit({"CLAUDE.md": f"Hello.\n\n{CLAUDE}"})
    assert states(cli) == [("unchanged", "Its passage is still in CLAUDE.md.")]

    repository.commit({"CLAUDE.md": CLAUDE.replace(RULE, "Use npm.")})

    assert states(cli) == [("gone", "Its passage has left CLAUDE.md.")]


def test_a_record_is_changed_once_its_rule_holds_for_other_files(cli, repository, distil):
    def write(globs):
        return repository.commit({".claude/rules/js.md": f"---\npaths: {globs}\n---\n{CLAUDE}"})

    cli("import", "--docs", write("web/**, lib/**"), "--write")
    distil(CLAIM, RULE)
    write("lib/**, web/**")
    assert states(cli)[0][0] == "unchanged"

    write("lib/**")

    assert states(cli) == [("changed", "The rule .claude/rules/js.md now holds for other files.")]


def test_a_loaded_rule_stays_out_of_the_brief_and_still_stops_a_breach(cli, repository, rule):
    cli("review", "approve", rule, "--agent", "team")
    cli("sync")

    def hook(transcript, event, **more):
        given = {
            "session_id": transcript,
            "transcript_path": f"/none/{transcript}",
            "cwd": str(repository.top),
        }
        return respond([], {**given, "hook_event_name": event, **more}, Unchanged())

    assert CLAIM not in hook("claude.jsonl", "SessionStart", source="startup")
    assert CLAIM in hook("rollout-codex.jsonl", "SessionStart", source="startup")
    stop = json.loads(
        hook("claude.jsonl", "PreToolUse", tool_name="Bash", tool_input={"command": "npm install"})
    )
    assert stop["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "a document says it" in stop["hookSpecificOutput"]["permissionDecisionReason"]


class Unchanged:
    """The data folder as the hook sees it."""

    def find_by_meaning(self, *_):
        return None

    def read_mark(self):
        return str(changes.find_latest())


def test_review_says_when_a_claim_is_already_written(cli, repository, distil, member):
    repository.commit({"notes.md": CLAIM, "CLAUDE.md": CLAUDE})
    cli("import", "--docs", "notes.md", "--write")
    distil(CLAIM, CLAIM)
    assert "seems to be written" not in member.get("/review/").text

    cli("import", "--docs", ".", "--write")

    assert f"CLAUDE.md</a> already: <q>- {RULE}</q>" in member.get("/review/").text
    assert "It seems to be written in CLAUDE.md already." in cli.run("review", "list").out
    assert (
        cli("memory", "show", cli("review", "list")[0]["id"], "--agent", "team")["written_in"] == "CLAUDE.md"
    )


def test_an_approved_decision_is_written_as_an_adr_that_reads_back(cli, repository, api, member):
    record = {
        "decision": "Keep jobs in Postgres.",
        "rationale": "Redis lost jobs.",
        "alternatives": ["Redis"],
    }
    ident = cli("memory", "decision", "add", "--record", record, "--agent", "team")["id"]

    adr = cli("memory", "adr", ident, "--agent", "team")

    assert "## Decision\n\nKeep jobs in Postgres.\n\n## Rejected alternatives\n\n- Redis\n" in adr["text"]
    assert adr["name"].endswith("-keep-jobs-in-postgres.md")
    assert api.read("/memory/adr", agent="team", id=ident) == adr
    address = f"/memory/{Record.objects.get(ident=ident).pk}/"
    assert f"{address}adr/" in member.get(address).text
    assert member.get(f"{address}adr/").getvalue().decode() == adr["text"]
    cli("import", "--docs", repository.commit({f"adr/{adr['name']}": adr["text"]}), "--write")
    [read] = cli("review", "list")
    assert (read["quote"], read["rationale"]) == ("Keep jobs in Postgres.", "Redis lost jobs.")
    assert "no decision that a person" in cli.refusal("memory", "adr", read["id"], "--agent", "team")


def test_documents_and_their_records_come_back_from_an_export(cli, repository, rule, tmp_path):
    cli("import", "--docs", repository.commit({"adr/1.md": MADR, "web/AGENTS.md": RULE}), "--write")
    cli("memory", "export", tmp_path / "logs")

    report = cli("memory", "import", tmp_path / "logs")

    assert (report["problems"], report["new"]) == ([], 0)


def test_erasing_a_document_takes_its_decision_and_keeps_it_out(cli, repository, work):
    top = repository.commit({"adr/2.md": ACCEPTED})
    cli("import", "--docs", top, "--write")

    cli("session", "erase", cli("session", "list")[0]["id"], "--agent", "team", "--reason", "Wrong")

    assert cli("import", "--docs", top, "--write")["new"] == 0
    left = json.dumps(
        [cli("memory", store, "list", "--agent", "team") for store in ("decision", "transcript")]
    )
    assert [words for words in ("Redis", "Ana Lima", "adr/2.md") if words in left] == [], left
