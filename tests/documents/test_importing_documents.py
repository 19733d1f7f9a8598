import json

import pytest

from tests.documents.samples import ACCEPTED, CLAUDE, FREE, MADR, NYGARD, RULE
from tests.support.factories import upload, zipped


def passages(cli):
    return sorted(cli("memory", "transcript", "list", "--agent", "team"), key=lambda one: one["id"])


def comment(body, login, kind="User", **more):
    address = "https://github.com/acme/shop/pull/7#discussion_r1"
    user = {"login": login, "type": kind}
    return {"html_url": address, "body": body, "user": user, "created_at": "2026-01-05T10:00:00Z", **more}


def test_a_repository_gives_its_documents_and_no_other_file(cli, repository):
    kinds = {
        ".claude/rules/api.md": "rule",
        ".cursor/rules/ui.mdc": "rule",
        ".github/copilot-instructions.md": "instructions",
        ".github/instructions/go.instructions.md": "rule",
        "Claude.MD": "instructions",
        "docs/adr/0002-redis.md": "adr",
        "web/AGENTS.md": "instructions",
    }
    others = ("README.md", "docs/adr/template.md", "node_modules/x/CLAUDE.md", "package.json")
    top = repository.commit(dict.fromkeys([*kinds, *others], ACCEPTED))

    report = cli("import", "--docs", top)

    assert {one["path"]: one["kind"] for one in report["documents"]} == {
        str(top / name): kind for name, kind in kinds.items()
    }
    assert (report["written"], report["problems"], cli("session", "list")) == (False, [], [])


def test_a_revision_adds_its_new_passages_with_their_author(cli, repository):
    block = "<!-- alembic:memory -->\n## Team memory\n\nOur own words.\n<!-- /alembic:memory -->\n"
    top = repository.commit({"CLAUDE.md": CLAUDE + block})
    assert cli("import", "--docs", top, "--write")["new"] == 2
    repository.commit({"CLAUDE.md": f"## Style\n\nUse tabs.\n\n{CLAUDE}"}, author="Bo")

    assert [cli("import", "--docs", top, "--write")["new"] for _ in range(2)] == [1, 0]

    assert [(one["role"], one["written_by"], one["at"][:10], one["text"]) for one in passages(cli)] == [
        ("document", "Ana Lima", "2026-03-01", f"# Shop\n\n## Packages\n\n- {RULE}"),
        ("document", "Ana Lima", "2026-03-01", "## Tests\n\n```sh\n# Not a heading\nmake test\n```"),
        ("document", "Bo", "2026-03-02", "## Style\n\nUse tabs."),
    ]
    [session] = cli("session", "list")
    assert (session["title"], session["source"]) == ("CLAUDE.md", "instructions")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_another_encoding_is_the_same_document(cli, repository, encoding):
    files = {"CLAUDE.md": CLAUDE, "adr/1.md": MADR}
    cli("import", "--docs", repository.commit(files), "--write")
    repository.commit({name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})

    report = cli("import", "--docs", repository.top, "--write")

    assert (report["new"], report["known"]) == (0, 3)


@pytest.mark.parametrize(
    ("name", "front", "globs"),
    [
        (
            ".claude/rules/a.md",
            'paths:\n  - "src/**/*.{ts,tsx}"\n  - lib/',
            ["src/**/*.ts", "src/**/*.tsx", "lib/"],
        ),
        (".claude/rules/a.md", 'paths: ["a/*.py", "b/*.py"]', ["a/*.py", "b/*.py"]),
        (
            ".cursor/rules/a.mdc",
            "description: a: b\nglobs: *.ts, *.vue\nalwaysApply: false",
            ["*.ts", "*.vue"],
        ),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", None),
        ("web/.cursor/rules/a.mdc", "globs: *.ts", ["web/**/*.ts"]),
        (".github/instructions/a.instructions.md", 'applyTo: "**/*.go,go.mod"', ["**/*.go", "go.mod"]),
        (".github/instructions/a.instructions.md", "applyTo: '**'", None),
        ("web/AGENTS.md", "title: Web", ["web/**"]),
    ],
)
def test_a_rules_globs_become_its_claims_paths(cli, repository, distil, name, front, globs):
    cli("import", "--docs", repository.commit({name: f"---\n{front}\n---\n{RULE}\n"}), "--write")

    distil(RULE, RULE, code=["npm install"])

    assert cli("review", "list")[0]["when"].get("paths") == globs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            ACCEPTED,
            {
                "decision": "Use Redis for jobs: We will keep the queue of jobs in Redis.",
                "quote": "We will keep the queue\nof jobs in Redis.",
                "rationale": "Jobs must start within a second.",
                "adr_status": "Accepted",
                "at": "2025-02-12T00:00:00Z",
            },
        ),
        (
            MADR,
            {
                "quote": 'Chosen option: "Integer cents", because floats round.',
                "alternatives": ["Floats", "Decimal strings"],
                "adr_status": "superseded by ADR-0007",
            },
        ),
        (FREE, {"quote": "So we decided to deploy only on weekday mornings.", "adr_status": "proposed"}),
    ],
)
def test_code_makes_a_pending_decision_of_an_adr(cli, repository, text, expected):
    cli("import", "--docs", repository.commit({"docs/decisions/a.md": text}), "--write")

    [decision] = cli("review", "list")

    assert {key: decision[key] for key in expected} == expected
    assert (decision["backing"], decision["project"]) == ("document", "github.com/acme/shop")
    assert cli("distill", "next", "--agent", "team")["id"] is None


def test_a_superseded_adr_goes_back_to_review_and_its_approval_stands(cli, repository, member):
    cli("import", "--docs", repository.commit({"adr/2.md": ACCEPTED}), "--write")
    first = cli("review", "list")[0]["id"]
    cli("review", "approve", first, "--agent", "team")
    cli("import", "--docs", repository.commit({"adr/2.md": ACCEPTED + "\nA note.\n"}), "--write")
    assert cli("review", "list") == []

    revised = NYGARD.format(status="Superseded by [5. Use Postgres](0005.md)")
    cli("import", "--docs", repository.commit({"adr/2.md": revised}), "--write")

    assert "Its status: Superseded by 5. Use Postgres" in member.get("/review/").text
    old = cli("memory", "show", first, "--agent", "team")
    assert old["status"] == "approved"
    assert "has been revised" in old["comments"][0]["text"]


def test_comments_name_their_authors_and_mark_bots(cli, tmp_path):
    pages = [
        [comment("Keep prices in cents.", "ana", path="shop/money.py"), comment("", "bo")],
        [comment("Consider a null check.", "Copilot", "Bot")],
    ]
    (tmp_path / "comments.json").write_text("".join(map(json.dumps, pages)))

    cli("import", "--docs", tmp_path / "comments.json", "--write")

    assert [(one["role"], one["written_by"], one.get("globs"), one["project"]) for one in passages(cli)] == [
        ("document", "ana", ["shop/money.py"], "github.com/acme/shop"),
        ("bot", "Copilot", None, "github.com/acme/shop"),
    ]


def test_an_agents_memory_is_marked_masked_and_placed_in_its_project(cli, repository, distil, tmp_path):
    slug = "".join(one if one.isalnum() else "-" for one in str(repository.top))
    (folder := tmp_path / ".claude/projects" / slug / "memory").mkdir(parents=True)
    (folder / "pnpm.md").write_text(f"---\nname: pnpm\n---\n{RULE} Token: ghp_{'aB3x' * 9}")

    report = cli("import", "--docs", tmp_path / ".claude", "--write")
    distil(RULE, RULE)

    [claim] = cli("review", "list")
    assert (report["documents"][0]["kind"], report["redacted"]) == ("agent-memory", 1)
    assert (claim["backing"], claim["project"], claim.get("document")) == (
        "bot",
        "github.com/acme/shop",
        None,
    )


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("c.json", b"[{", "not valid JSON"),
        ("c.json", b'{"message": "Not Found"}', "no comment on a pull request"),
        ("logo.png", b"\x89PNG", "It is no document"),
        ("adr-1.md", b"# Only a title\n", "No decision could be found"),
        ("CLAUDE.md", b"word " * 300_000, "larger than 1 MB"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused_with_its_reason(cli, tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)

    assert words in cli.refusal("import", "--docs", tmp_path / name)


def test_the_page_imports_a_zip_into_the_senders_private_space(member, api, api_as, work):
    assert "Import documents" in member.get("/import/sessions/?documents").text
    files = {
        "shop/CLAUDE.md": CLAUDE.encode(),
        "shop/docs/adr/2.md": ACCEPTED.encode(),
        "shop/README.md": b"Hi",
    }

    def send(**fields):
        fields |= {"files": upload("s.zip", zipped(files)), "documents": "true"}
        return member.post("/import/sessions/?documents", fields)

    assert "Either name their project" in send().text
    send(project="github.com/acme/shop")
    preview = work()
    assert "docs/adr/2.md" in member.get(f"/jobs/{preview.pk}/").text

    member.post(
        f"/import/sessions/{preview.pk}/confirm/",
        {"session": [one["id"] for one in preview.result["listing"]]},
    )
    work()

    assert {(one["title"], one["agent"]) for one in api.read("/sessions")["items"]} == {
        ("CLAUDE.md", "mel-private"),
        ("docs/adr/2.md", "mel-private"),
    }
    assert {one["project_name"] for one in api.read("/sessions")["items"]} == {"github.com/acme/shop"}
    assert [one["project"] for one in api.read("/review")["items"]] == ["github.com/acme/shop"]
    assert "We will keep the queue" in member.get("/review/").text
    assert api_as("admin").read("/sessions")["items"] == []


def import_folder(member, work, files, **fields):
    sent = [upload(path.rpartition("/")[2], text) for path, text in files.items()]
    member.post(
        "/import/sessions/", {"files": sent, "paths": "\r\n".join(files), "documents": "true", **fields}
    )
    preview = work()
    member.post(
        f"/import/sessions/{preview.pk}/confirm/",
        {"session": [one["id"] for one in preview.result["listing"]]},
    )
    work()


@pytest.mark.parametrize(("space", "personal"), [("team", set()), ("mel-private", {"CLAUDE.local.md"})])
def test_an_uploaded_folder_is_read_as_a_repository(member, api, work, space, personal):
    wanted = {"CLAUDE.md", "web/CLAUDE.md", ".claude/rules/api.md"}
    others = {"CLAUDE.local.md", "README.md", "vendor/x/CLAUDE.md"}

    import_folder(
        member, work, {f"shop/{one}": CLAUDE for one in wanted | others}, project="shop", agent=space
    )

    assert {one["title"] for one in api.read("/sessions")["items"]} == wanted | personal


def test_two_projects_folders_of_one_name_stay_apart(member, api, work):
    for project in ("shop", "till", "shop"):
        import_folder(member, work, {"main/CLAUDE.md": f"Never force-push to {project}."}, project=project)

    found = [(one["project_name"], one["turns"]) for one in api.read("/sessions")["items"]]
    assert sorted(found) == [("shop", 1), ("till", 1)]


@pytest.mark.parametrize("paths", ["../CLAUDE.md", "/CLAUDE.md", "a/CLAUDE.md\nb/CLAUDE.md"])
def test_an_uploads_paths_must_fit_its_files(member, paths):
    fields = {"files": upload("CLAUDE.md", CLAUDE), "paths": paths, "documents": "true", "project": "shop"}

    assert "Choose them again" in member.post("/import/sessions/", fields).text


def test_no_sender_can_pass_a_document_off_as_a_persons_words(api):
    turn = {"key": "k", "role": "user", "text": RULE, "at": "2026-01-01T00:00:00Z"}

    answer = api.send(
        "POST", "/capture/turns", {"sessions": [{"id": "d", "source": "rule", "turns": [turn]}]}
    )

    assert answer.status_code in (400, 422)
    assert "have the role" in answer.text


def test_a_laptop_sends_documents_to_its_own_space(cli, api, repository, monkeypatch):
    def call(self, method, path, body=None):
        answer = api.send(method, path, json.loads(json.dumps(body, default=str)))
        assert answer.status_code == 200, answer.text
        return answer.json()

    monkeypatch.setattr("alembic_client.remote.Remote.call", call)
    monkeypatch.setenv("ALEMBIC_TOKEN", api.token)
    top = repository.commit({"CLAUDE.md": CLAUDE, "adr/2.md": ACCEPTED})

    reports = [cli("import", "--docs", top, "--write", "--server", "http://127.0.0.1:9") for _ in range(2)]

    assert [(one["agent"], one["new"]) for one in reports] == [("mel-private", 3), ("mel-private", 0)]
    assert [(one["agent"], one["document"]) for one in cli("review", "list")] == [("mel-private", "adr/2.md")]


def test_connect_previews_the_repositorys_documents(cli, repository):
    repository.commit({"CLAUDE.md": CLAUDE})

    report = cli("connect", "claude", "--docs")

    assert (report["docs"]["written"], report["docs"]["new"]) == (False, 2)


@pytest.mark.sql
@pytest.mark.parametrize("has_left", [False, True])
def test_dropping_transcripts_spares_a_document_which_any_space_can_still_import(
    cli, api_as, repository, has_left
):
    api_as("member")
    cli("space", "create", "vault", "--private", "--member", "mel")
    top = repository.commit({"CLAUDE.md": CLAUDE})
    cli("import", "--docs", top, "--space", "vault", "--write")

    if has_left:
        api_as("admin").send("PATCH", "/users/mel", {"active": False})
        cli("user", "settle", "mel", "--drop-transcripts")
    else:
        cli("space", "retention", "vault", "--days", 1, "--write")

    assert cli("import", "--docs", top, "--space", "team", "--write")["new"] == 2
    assert RULE in str(cli("memory", "transcript", "list", "--space", "vault"))
