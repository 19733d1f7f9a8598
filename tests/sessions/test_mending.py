"""Sessions that the first release imported. Its store comes from that release's own export of the field cases."""

import pytest

from alembic_client.histories.programs import REASONS
from memory.models import Record, Session
from memory.queries import list_turns
from tests.support.factories import DATA, MODEL, claude_lines, write_files

CASES = DATA / "field-cases"


@pytest.fixture
def logs(tmp_path):
    stored = (DATA / "stores" / "field-cases-format-1.jsonl").read_bytes()
    return write_files(tmp_path / "logs", {"transcript.jsonl": stored})


def standing(space):
    sessions = {
        one.ident: (
            one.title,
            [(turn.data["role"], turn.text) for turn in list_turns(one) if not turn.is_withdrawn],
        )
        for one in Session.objects.filter(space=space).exclude(
            title="Till software"
        )  # It keeps its older text.
    }
    return {ident: told for ident, told in sessions.items() if told[1]}


def test_they_come_to_read_as_a_first_import_does_and_keep_their_ids_and_texts(cli, logs):
    cli("memory", "import", logs, "--write")
    before = set(Record.objects.values_list("ident", "text"))
    cli("import", CASES, "--agent", "fresh", "--write")

    preview, written, again = (cli("import", CASES, *flags) for flags in ((), ("--write",), ("--write",)))

    assert standing("team") == standing("fresh")
    assert before <= set(Record.objects.filter(space="team").values_list("ident", "text"))
    retracted = [one for one in Record.objects.with_status() if one.is_withdrawn]
    assert all(one.events.get().reason in REASONS for one in retracted)
    counts = [(one["new"], one["new_actions"], one["retracted"]) for one in (preview, written, again)]
    assert counts[0] == counts[1] > counts[2] == (0, 0, 0)
    assert preview["retracted"] == len(retracted) > 10


def test_a_laptop_mends_them_too(cli, installation, logs, monkeypatch, tmp_path):
    installation("memory", "import", logs, "--write")
    server = installation.serve("--no-worker")
    monkeypatch.setenv("ALEMBIC_TOKEN", server.api().headers["Authorization"].split()[1])
    for _ in range(2):
        report = cli("import", CASES, "--server", server.url, "--space", "team", "--write")

    installation("memory", "export", tmp_path / "mended")
    cli("memory", "import", tmp_path / "mended", "--write")
    cli("import", CASES, "--agent", "fresh", "--write")
    assert [told[1] for told in dict(sorted(standing("team").items())).values()] == [
        told[1] for told in dict(sorted(standing("fresh").items())).values()
    ]
    assert report["new"] == 0
    assert report["retracted"] == 0


@pytest.mark.parametrize("verb", ["retract", "erase"])
def test_words_that_a_person_withdrew_do_not_come_back_in_their_corrected_form(cli, logs, verb):
    cli("memory", "import", logs, "--write")
    mixed = Record.objects.get(text__contains="prices on the menu larger")
    cli("memory", verb, mixed.ident, "--agent", "team", "--reason", "Wrong")

    cli("import", CASES, "--write")

    assert "prices on the menu" not in str([turns for _, turns in standing("team").values()])


def test_distillation_pays_only_for_what_is_new(cli, provider, logs):
    cli("memory", "import", logs, "--write")
    ident = Record.objects.get(text__contains="slots are in place").session
    asked = ("session", "distill", ident, "--agent", "team", "--model", MODEL)
    provider.will('{"records": []}')
    cli(*asked, "--online", "--write")
    assert Session.objects.get(ident=ident).distilled == "yes"

    cli("import", CASES, "--write")

    plan = str(cli(*asked))
    assert "Ninety minutes" in plan
    assert "slots are in place" not in plan
    assert Session.objects.get(ident=ident).distilled == "partly"


@pytest.mark.parametrize("order", ["abc", "a b c", "c a b", "c b a", "a c"])
def test_a_fork_of_a_fork_stores_nothing_twice(cli, tmp_path, order):
    def fork(lines, name, prompt):
        copies = [
            line
            | {"sessionId": name, "uuid": f"{name}-{line['uuid']}"}
            | {"forkedFrom": {"sessionId": line["sessionId"], "messageUuid": line["uuid"]}}
            for line in lines
        ]
        return copies + claude_lines(prompt, f"{prompt} Done.", session=name, first=len(lines))

    files = {"a": claude_lines("Sow.", "Sow. Done.", session="a")}
    files["b"] = fork(files["a"], "b", "Water.")
    files["c"] = fork(files["b"], "c", "Reap.")
    folder = write_files(tmp_path / "h", {f"{name}.jsonl": lines for name, lines in files.items()})
    for names in order.split():
        paths = [folder / f"{name}.jsonl" for name in names]
        assert cli("import", *paths)["new"] == cli("import", *paths, "--write")["new"]

    assert sorted(Record.objects.values_list("text", flat=True)) == [
        f"{prompt}{done}" for prompt in ("Reap.", "Sow.", "Water.") for done in ("", " Done.")
    ]


def test_a_claim_that_took_a_programs_words_for_a_persons_goes_back_to_review(cli, logs):
    cli("memory", "import", logs, "--write")
    reply = b'{"records": [{"kind": "semantic", "text": "Order on Mondays.", "quote": "Always order on Mondays"}]}'
    while ident := cli("distill", "next", "--agent", "team")["id"]:
        cli("distill", "submit", ident, "--agent", "team", "--model", "m", stdin=reply)
    [claim] = cli("review", "list")
    cli("review", "approve", claim["id"], "--agent", "team")

    cli("import", CASES, "--write")

    shown = cli("memory", "show", claim["id"], "--agent", "team")
    assert shown["status"] == "pending"
    assert "No person said it" in shown["comments"][0]["text"]
