"""Claims with several quotes, handed out to a coding agent and checked on their way back."""

import json
from datetime import timedelta

import pytest

from distillation.core.quotes import locate
from distillation.core.spans import MAX_BYTES
from distillation.models import Claim
from foundation.gateway.models import Call
from memory.models import Record, Session
from tests.conftest import Api
from tests.support.factories import MODEL, START, claude_call, claude_lines, hire, write_files
from tests.support.provider import system_of

ASKED = "Which queue should the bakery's orders use?"
PROPOSAL = "I suggest **Postgres** with `SKIP LOCKED` for the order queue, because Redis lost 12 jobs."
PROPOSED = "I suggest Postgres with SKIP LOCKED for the order queue"
DECISION = {"kind": "decision", "text": "The order queue runs on Postgres.", "quotes": [PROPOSED, "yes"]}
TEAM = ("--agent", "team")


@pytest.fixture
def talk(cli, tmp_path):
    def load(*texts, session="s1", space="team", lines=(), **options):
        path = write_files(
            tmp_path / "h", {f"{session}.jsonl": [*claude_lines(*texts, session=session, **options), *lines]}
        )
        cli("import", path / f"{session}.jsonl", "--agent", space, "--write")

    return load


def submit(cli, *records, ident=None, space="team", flags=()):
    ident = ident or cli("distill", "next", "--agent", space, *flags)["id"]
    reply = json.dumps({"records": records}).encode()
    return cli("distill", "submit", ident, "--agent", space, "--model", "my-model", *flags, stdin=reply)


def prompt(cli, goal="order queue"):
    return system_of(cli("employee", "run", "ana", "--goal", goal)["request"])


def test_a_proposal_and_its_acceptance_make_a_decision_with_its_reason(cli, talk, member):
    talk(ASKED, PROPOSAL, "yes, go with that")
    hire(stores=["decision"], agents=["team"])

    result = submit(cli, DECISION | {"rationale": "Redis lost 12 jobs.", "alternatives": ["Redis"]})

    [claim] = cli("review", "list")
    assert result["kept"] == 1
    assert Call.objects.count() == 0
    assert Session.objects.get().distilled == "yes"
    assert [(one["quote"], one["source"], one["speaker"]) for one in claim["quotes"]] == [
        (PROPOSAL.partition(",")[0], "import-s1-1", "assistant"),
        ("yes", "import-s1-2", "user"),
    ]
    assert claim["quote"] == PROPOSAL.partition(",")[0]
    assert claim["backing"] == "both"
    assert claim["rationale"] == "Redis lost 12 jobs."
    page = member.get("/review/").text
    assert "<strong><mark>Postgres</mark></strong>" in page
    assert "my-model, by the word of command line" in page
    cli("review", "approve", claim["id"], *TEAM)
    assert "quotes a person and the assistant" in prompt(cli)


RULE = "The order queue runs on Postgres."
PADDING = "The rest of this review is about other things. " * 20


@pytest.mark.parametrize(
    ("answer", "quotes", "backing"),
    [
        ("let's do 1", [PROPOSED, "let's do 1"], "both"),
        ("we should change that to not be strict", ["we should change that", PROPOSED], "both"),
        ("No, I can't say yes to that.", [PROPOSED, "yes"], "both"),
        ("yes", [PROPOSED], "assistant"),
        (RULE, [RULE], "said"),
        (f"{RULE}\n\n{PADDING}\n\n{PADDING}", [RULE], "said"),
        (f"```\nlog\n```\n{RULE}", [RULE], "said"),
        (f"You wrote: {PROPOSED}. Why?", [PROPOSED], "assistant"),
        (f"The bot says:\n> {RULE}\nIs it right?", [RULE], "pasted"),
        (f"See:\n```\n{RULE}\n```", [RULE], "pasted"),
        (f"Fix these.\n\n{PADDING}\n\n{RULE}\n\n{PADDING}", [RULE], "pasted"),
    ],
)
def test_a_claims_backing_says_no_more_than_whose_messages_it_quotes(cli, talk, answer, quotes, backing):
    talk(ASKED, PROPOSAL, answer)
    submit(cli, DECISION | {"quotes": quotes})

    assert cli("review", "list")[0]["backing"] == backing


@pytest.mark.parametrize(("quote", "backing"), [(ASKED, "pasted"), (PROPOSED, "assistant")])
def test_a_model_can_say_that_a_persons_words_were_pasted(cli, talk, quote, backing):
    talk(ASKED, PROPOSAL)
    submit(cli, DECISION | {"quotes": [quote], "pasted": True})

    assert cli("review", "list")[0]["backing"] == backing


def test_a_reviewers_correction_of_the_backing_is_shared_exported_and_undone(
    cli, talk, installation, tmp_path
):
    cli("space", "create", "own", "--private")
    talk(ASKED, PROPOSAL, "yes", space="own")
    hire(stores=["decision"], agents=["team"])
    submit(cli, DECISION, space="own")
    [claim] = cli("review", "list")
    subject = (claim["id"], "--agent", "own")
    assert "said, agreed" in cli.refusal("review", "approve", *subject, "--backing", "document")

    [approved] = cli("review", "approve", *subject, "--backing", "agreed", "--share", "team")

    shared = (approved["shared_as"][0]["id"], *TEAM)
    assert approved["backing"] == cli("memory", "show", *shared)["backing"] == "agreed"
    assert "its reviewer says that a person agreed to it" in prompt(cli)
    cli("memory", "export", tmp_path / "logs")
    assert installation("memory", "import", tmp_path / "logs", "--write")["problems"] == []
    assert installation("memory", "show", *shared) == cli("memory", "show", *shared)
    assert cli("review", "undo", *subject)["backing"] == "both"
    assert installation("review", "undo", *subject)["backing"] == "both"


def test_the_card_corrects_the_backing(cli, talk, member):
    talk(RULE)
    submit(cli, DECISION | {"quotes": [RULE]})
    claim = Record.objects.get(store="decision")
    assert "quotes a person&#x27;s message" in member.get("/review/").text

    member.post("/review/", {"action": "approve", "record": claim.pk, "backing": "pasted"})

    assert "its reviewer says that a person only pasted it" in member.get(claim.get_absolute_url()).text


@pytest.mark.parametrize(
    ("lie", "reason"),
    [
        ({"quotes": [PROPOSED, "We all agreed on it"]}, "quote not found"),
        ({"quotes": ["yes"]}, "quote too short"),
        ({"quotes": [PROPOSED[n:] for n in (0, 2, 10, 19, 24, 29)]}, "malformed"),
        ({"rationale": "Redis lost 13 jobs."}, "not in the quoted turn"),
        ({"kind": "procedural", "steps": ["Run `pg_ctl start`."]}, "not in the quoted turn"),
    ],
)
def test_every_quote_and_every_field_is_checked(cli, talk, lie, reason):
    talk(ASKED, PROPOSAL, "yes")

    assert submit(cli, DECISION | lie)["reasons"][0].startswith(reason)
    assert cli("review", "list") == []


@pytest.mark.parametrize(
    ("text", "quote", "stored"),
    [
        ("Use **`uv sync`** _first_, always.", "uv sync first", "**`uv sync`** _first_"),
        (
            "## Plan\n- one step\n- [two](https://a.example) steps",
            "Plan one step two steps",
            "Plan\n- one step\n- [two](https://a.example) steps",
        ),
        ("Set max\\_jobs to five", "Set max_jobs to five", "Set max\\_jobs to five"),
        ("Set max_jobs to five", "Set `max_jobs` to **five**", "Set max_jobs to five"),
        ("Set max_jobs to five", "Set maxjobs to five", None),
        ("It takes 2*3 workers", "It takes 23 workers", None),
        ("It is **un**safe to run", "safe to run", None),
    ],
)
def test_the_check_sees_through_markdown_and_no_further(text, quote, stored):
    place = locate(quote, text)

    assert (place and text[slice(*place)]) == stored


@pytest.mark.parametrize(
    ("said", "claim", "cautions"),
    [
        ("We don't deploy the shop on Fridays.", "The shop is deployed on Fridays.", ["negated"]),
        ("We don't deploy the shop on Fridays.", "The shop is never deployed on Fridays.", []),
        ("What if we deploy the shop on Fridays?", "The shop is deployed on Fridays.", ["hypothetical"]),
        ("Can you deploy the shop on Fridays?", "The shop is deployed on Fridays.", []),
        (
            "I can't say why we deploy the shop on Fridays.",
            "Releases of the till, the oven and the shop need an approval and a green build.",
            [],
        ),
        ("It is not late. We deploy the shop on Fridays.", "The shop is deployed on Fridays.", []),
    ],
)
def test_the_reviewer_is_warned_of_a_negation_or_a_guess_around_the_quote(cli, talk, said, claim, cautions):
    talk(said)
    submit(cli, {"kind": "semantic", "text": claim, "quote": "deploy the shop on Fridays"})

    assert cli("review", "list")[0].get("cautions", []) == cautions


def test_a_request_has_the_project_and_the_useful_actions_and_a_fix_can_quote_them(
    cli, talk, installation, tmp_path
):
    calls = [
        *claude_call(0, "Read", {"file_path": "/srv/garden/notes.md"}),
        *claude_call(1, "Bash", {"command": "ls -la"}),
        *claude_call(2, "Bash", {"command": "make seeds"}, "libseed.so: cannot open shared object"),
        *claude_call(3, "Bash", {"command": "sudo ldconfig /opt/seed"}),
    ]
    talk("Build it.", "Perfect! Now let me run the build:", lines=calls)

    given = cli("distill", "next", *TEAM)
    seen = [
        word in given["transcript"] for word in ('"garden"', "make seeds", "notes.md", "ls -la", "let me run")
    ]
    assert seen == [True, True, False, False, False]
    fix = {
        "kind": "procedural",
        "text": "To mend a missing libseed.so:",
        "steps": ["Run `sudo ldconfig /opt/seed`."],
    }
    submit(cli, fix | {"quotes": ["libseed.so: cannot open", "sudo ldconfig /opt/seed"]}, ident=given["id"])

    [claim] = cli("review", "list")
    assert [one["action"] for one in claim["quotes"]] == [2, 3]
    assert claim["backing"] == "assistant"
    assert "approved" in cli.refusal("review", "draft-skill", claim["id"], *TEAM, "--name", "seeds")
    cli("review", "approve", claim["id"], *TEAM)
    skill = cli("review", "draft-skill", claim["id"], *TEAM, "--name", "seeds")["skill"]
    assert "1. Run `sudo ldconfig /opt/seed`." in skill
    assert cli("import", "--skills", write_files(tmp_path / "seeds", {"SKILL.md": skill}))["problems"] == []
    cli("memory", "export", tmp_path / "logs")
    assert installation("memory", "import", tmp_path / "logs", "--write")["problems"] == []
    assert installation("memory", "show", claim["id"], *TEAM) == cli("memory", "show", claim["id"], *TEAM)


@pytest.mark.parametrize("filler", [MAX_BYTES - 330, MAX_BYTES - 260, MAX_BYTES - 100])
@pytest.mark.parametrize("is_long", [False, True])
def test_no_requests_edge_parts_a_proposal_from_its_answer(cli, talk, filler, is_long):
    answer = "yes, go with that" + ", and mind the ovens" * 9
    talk("x " * (filler // 2), "y " * 9880 * is_long + PROPOSAL, answer)

    transcripts = []
    while (given := cli("distill", "next", *TEAM))["id"]:
        transcripts.append(given["transcript"])
        submit(cli, ident=given["id"])

    assert [PROPOSAL in one for one in transcripts if answer in one] == [True]


def test_an_answer_that_comes_later_brings_its_proposal_along(cli, talk):
    talk(ASKED, PROPOSAL)
    submit(cli)
    talk(ASKED, PROPOSAL, "yes")

    given = cli("distill", "next", *TEAM)

    assert ASKED not in given["transcript"]
    assert (
        submit(cli, DECISION, DECISION | {"text": "Old.", "quotes": [PROPOSED]}, ident=given["id"])["kept"]
        == 1
    )


def test_work_is_offered_again_and_a_second_or_malformed_reply_adds_nothing(cli, talk):
    talk(ASKED, PROPOSAL, "yes")
    talk("Later.", session="s2", start=START + timedelta(days=1))
    first, second, again = (cli("distill", "next", *TEAM) for _ in range(3))
    assert first["left"] == 1
    assert again == first
    assert first["id"] != second["id"]

    assert "not one JSON" in cli.refusal(
        "distill", "submit", second["id"], *TEAM, "--model", "m", stdin=b"Sure!"
    )
    assert "No request" in cli.refusal(
        "distill", "submit", second["id"], "--agent", "x", "--model", "m", stdin=b"{}"
    )
    results = [
        submit(cli, DECISION | {"text": text}, ident=second["id"])
        for text in ("It is Postgres.", "Postgres!")
    ]
    submit(cli, ident=first["id"])

    assert [one["new"] for one in results] == [1, 0]
    assert len(cli("review", "list")) == 1
    assert cli("distill", "next", *TEAM) == {"id": None, "instructions": "", "transcript": "", "left": 0}


def test_what_a_paid_model_has_read_is_not_handed_out(cli, talk, provider):
    talk(ASKED, PROPOSAL, "yes")
    provider.will(json.dumps({"records": [DECISION]}))
    cli("session", "distill", *TEAM, "--model", MODEL, "--online")

    assert cli("distill", "next", *TEAM)["id"] is None
    assert len(cli("review", "list")) == 1


def test_only_a_member_of_a_private_space_gets_its_requests(cli, talk):
    outsider, insider = Api("mel", "member"), Api("ivy", "member")
    cli("space", "create", "diary", "--private")
    talk(ASKED, PROPOSAL, "yes", space="diary")
    ident = cli("distill", "next", "--agent", "diary")["id"]

    for client in (outsider, insider):
        assert client.send("POST", "/distillations/next", {"agent": "diary"}).status_code == 403
        reply = {"agent": "team", "id": ident, "model": "m", "reply": {"records": [DECISION]}}
        assert client.send("POST", "/distillations/submit", reply).status_code == 404


def test_the_loop_works_against_a_server(cli, installation, monkeypatch, tmp_path):
    installation(
        "import", write_files(tmp_path / "h", {"a.jsonl": claude_lines(ASKED, PROPOSAL, "yes")}), "--write"
    )
    server = installation.serve("--no-worker")
    monkeypatch.setenv("ALEMBIC_TOKEN", server.api().headers["Authorization"].split()[1])

    assert submit(cli, DECISION, flags=("--server", server.url))["new"] == 1
    assert installation("review", "list")[0]["submitted_by"] != "command line"


@pytest.mark.parametrize("when", ["handed out", "pending", "edited", "shared"])
def test_erasing_any_quoted_turn_takes_the_claim_and_its_copies(cli, talk, when):
    talk(ASKED, PROPOSAL, "yes, the quokkazebra way")
    ident = cli("distill", "next", *TEAM)["id"]
    claim = DECISION | {"quotes": [PROPOSED, "yes, the quokkazebra way"]}
    if when != "handed out":
        submit(cli, claim, ident=ident)
        [pending] = cli("review", "list")
    if when in ("edited", "shared"):
        wording = cli("review", "edit", pending["id"], *TEAM, "--text", "Orders queue in Postgres.")
        assert [wording[key] for key in ("quotes", "at", "session")] == [
            pending[key] for key in ("quotes", "at", "session")
        ]
    if when == "shared":
        cli("space", "create", "other")
        cli("memory", "share", wording["id"], *TEAM, "--to", "other")

    cli("memory", "erase", "import-s1-2", *TEAM, "--reason", "Private", "--with-shared")
    cli.run(
        "distill", "submit", ident, *TEAM, "--model", "m", stdin=json.dumps({"records": [claim]}).encode()
    )

    assert "quokkazebra" not in str([*Record.objects.values_list("text", "data"), *Claim.objects.values()])


def test_a_dropped_claim_shows_the_nearest_passage_and_can_be_rescued(
    cli, talk, member, installation, tmp_path
):
    talk(ASKED, f"Hello. {PROPOSAL} Shall I?")
    submit(cli, DECISION | {"quotes": ["I propose Postgres for the order queue"]})
    [dropped] = cli("review", "dropped")["dropped"]
    assert dropped["passages"] == [PROPOSAL]

    for _ in range(2):
        member.post(
            "/review/dropped/", {"claim": dropped["id"], "agent": "team", "text": "Orders use Postgres."}
        )

    [record] = cli("memory", "decision", "list", *TEAM)
    assert [record[key] for key in ("origin", "author", "quote", "project")] == [
        "written",
        "mel",
        PROPOSAL,
        "garden",
    ]
    assert "already" in cli.refusal("review", "rescue", dropped["id"], *TEAM, "--text", "Other words.")
    assert "Rescued by mel" in member.get("/review/dropped/").text
    cli("memory", "export", tmp_path / "logs")
    assert installation("memory", "import", tmp_path / "logs", "--write")["problems"] == []
    assert installation("memory", "show", record["id"], *TEAM) == cli("memory", "show", record["id"], *TEAM)


class TestOneCurrentAnswer:
    @pytest.fixture
    def claims(self, cli, talk):
        """An older claim and a newer one."""
        hire(stores=["decision", "transcript"], agents=["team"])
        for day, store in enumerate(("Redis", "Postgres")):
            said = f"We keep the order queue in {store}."
            talk(said, session=store, start=START + timedelta(days=day))
            submit(cli, {"kind": "decision", "text": f"The order queue is in {store}.", "quote": said})
        return list(Record.objects.filter(origin="distilled").order_by("at"))

    def test_a_replaced_record_takes_its_turns_out_of_prompts_until_that_is_undone(self, cli, member, claims):
        old, new = claims
        cli("review", "approve", old.ident, *TEAM)
        assert "older than this claim" in member.get("/review/").text

        member.post("/review/", {"action": "approve", "record": new.pk, "supersedes": [old.pk]})

        assert "Redis" not in prompt(cli)
        assert "We keep the order queue in Postgres" in prompt(cli)
        found = {one["store"]: one for one in cli("memory", "search", "Redis", *TEAM)}
        assert found["decision"]["id"] == new.ident
        turn = found["transcript"]
        assert turn["outdated"] is True
        assert turn["current"]["id"] == new.ident
        assert "What holds now" in member.get("/memory/?q=Redis").text
        cli("review", "undo", new.ident, *TEAM)
        assert "We keep the order queue in Redis" in prompt(cli)

    def test_an_older_claim_is_not_offered_as_the_replacement_of_a_newer(self, cli, member, claims):
        old, new = claims
        cli("review", "approve", new.ident, *TEAM)
        assert 'type="checkbox" form="verdict" name="supersedes"' not in member.get("/review/").text

        member.post("/review/", {"action": "overtaken", "record": old.pk, "other": new.pk})

        assert cli("review", "list") == []
        assert "Redis" not in prompt(cli)

    def test_the_same_becomes_evidence_and_an_edit_outdates_nothing(self, cli, claims):
        old, new = claims
        wording = cli("review", "edit", old.ident, *TEAM, "--text", "Orders queue in Redis.")["id"]
        cli("review", "same", new.ident, wording, *TEAM)

        assert [one["source"] for one in cli("memory", "show", wording, *TEAM)["evidence"]] == [
            "import-Postgres-0"
        ]
        assert prompt(cli).count("We keep the order queue") == 2
        cli("review", "undo", new.ident, *TEAM)
        cli("memory", "retract", wording, *TEAM, "--reason", "Wrong")
        assert "in Redis" not in prompt(cli)
        assert "in Postgres" in prompt(cli)

    def test_bulk_approval_leaves_a_conflict_and_the_command_names_it(self, cli, member, claims):
        old, new = claims
        member.post("/review/list/", {"verdict": "approved", "records": [old.pk, new.pk]})
        assert [one["id"] for one in cli("review", "list")] == [new.ident]

        [approved] = cli("review", "approve", new.ident, *TEAM)

        assert approved["status"] == "approved"
        assert [one["id"] for one in approved["conflicts"]] == [old.ident]


def test_the_queue_groups_a_sessions_claims_with_what_a_person_said_first(cli, api, talk):
    for name, age in (("oven", "seems rather old"), ("till", "was bought in spring")):
        texts = [f"The {name} is ours.", f"The {name} {age}."]
        talk(*texts, session=name)
        submit(cli, *({"kind": "semantic", "text": text, "quote": text} for text in reversed(texts)))

    first = api.read("/review", limit=3)
    queue = first["items"] + api.read("/review", cursor=first["next"])["items"]
    assert [(one["session"], one["backing"]) for one in queue] == [
        (name, backing) for name in ("oven", "till") for backing in ("said", "assistant")
    ]
