import json
import random
import re
import time
from pathlib import Path

import pytest

from alembic_client.masking import mask
from memory.models import Record, Session
from tests.support.factories import claude_lines, write_files
from tests.support.labelled_secrets import HOSTILE, read_examples

REPORTS = Path(__file__).parents[1] / "data" / "report-cases"
# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0LmNb3Vc7Xz"
PEM = "-----BEGIN RSA PRIVATE KEY-----"
TOKENS = [
    *(
        prefix + RANDOM
        for prefix in ("sk-ant-api03-", "sk-proj-", "sk-", "ghp_", "github_pat_", "glpat-", "AIza", "hf_")
    ),
    *(
        prefix + RANDOM
        for prefix in ("xoxb-123-", "sk_live_", "npm_", "alb_", "gsk_", "SG.aaaaaaaaaaaaaaaaaaaaaa.")
    ),
    *(
        prefix + RANDOM
        for prefix in ("sk_prod_", "hvb.", "sgp_", "EAAA", "glc_", "dt0c01.", "newmaker_", "acme_v2_")
    ),
    *("SK" + "0f1e2d3c" * 4, "zq_live_" + "a1b2c3d4e5" * 4 + "k7", f"abc8Q~{RANDOM[:33]}"),
    f"{RANDOM[:14]}.atlasv1.{RANDOM}{RANDOM[:27]}",
    "AKIA" + RANDOM[:16].upper(),
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}",
    f"{PEM}\nProc-Type: 4,ENCRYPTED\n{RANDOM}\n{RANDOM}==\n-----END RSA PRIVATE KEY-----",
    f"{PEM}\\n{RANDOM}\\n{RANDOM}",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:12])
@pytest.mark.parametrize(
    "around", ["Use {} for it.", 'x = "{}"', "(`{}`)", "鍵は{}です", "X=1\\n{}", "\x1b[32m{}", "a%3D{}"]
)
def test_a_known_kind_of_secret_is_masked_wherever_it_stands(token, around):
    masked, [kind] = mask(around.format(token))

    assert masked == around.format(f"[redacted {kind}]")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/app", "hunter2"),
        ("redis://:{}@cache/0", "p@ss:w0rd"),
        ("https://me:{}@git.internal/a.git", "ab/cd+ef"),
        ("export DB_PASSWORD={}\nnext", "swordfish"),
        ("PGPASSWORD={} psql", "s3cr3t!"),
        ('password = "{}"', "correct horse battery"),
        ("password: {}", "Tr0ub4dor&3"),
        ('{{"client_secret": "{}", "a": 1}}', RANDOM),
        ("apiKey: '{}',", "0123456789abcdef0123456789abcdef"),
        ("aws_secret_access_key = {}", RANDOM[:20] + "/+" + RANDOM[20:]),
        ("SECRET_KEY = '{}'", "django-insecure-a$b#c(d)9"),
        ("GET /x?access_token={}&page=2", RANDOM),
        ("Server=db;Pwd={};", "Winter2026"),
        ("Authorization: Bearer {}", RANDOM),
        ("curl -u admin:{} host", "hunter2"),
        ("mysql --password={}", "hunter22"),
        ("The password is {}.", "hunter2"),
        *(
            (template, "Zx81kQp0vv")
            for template in (
                "PASSWORD_PROD={}",
                "API_KEY_2={}",
                'SECRET_TOKEN_V2="{}"',
                "PASS={}",
                'pwd = "{}"',
                "pass: '{}'",
                "mysql -u root -p{} db",
                "sshpass -p {} ssh",
                "docker login -u me -p {}",
                "redis-cli -a {}",
                "<password>{}</password>",
                "define('DB_PASSWORD', '{}');",
                '{{"name":"DB_PASSWORD","value":"{}"}}',
            )
        ),
        *(("DB_PASSWORD={}", value) for value in ("Xk9(mQ2v!pL", "abc;Xk92mQ2v", "a,b,c,d")),
        ("DB_PASSWORD='{}'", "$uperSecret"),
        ('password = "{}"', "admin123password"),
        ("JWT_SECRET={}", "supersecret"),
        ("password: {}", "Hunter.Two9"),
        ("OPENAI_KEY={}", "0a1b2c3d4e5f60718293a4b5c6d7e8f9"),
        ("https://{}@dev.example/a", RANDOM),
        ("client-key-data: {}", RANDOM),
        ("senha: {}", "Lisboa2026"),
        ('token = login(password="{}")', "hunter2"),
    ],
)
def test_a_password_in_a_url_or_an_assignment_is_masked_and_nothing_around_it(template, secret):
    masked, [kind] = mask(template.format(secret))

    assert masked == template.format(f"[redacted {kind}]")
    assert mask(masked) == (masked, [])


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b and 123e4567-e89b-12d3-a456-426614174000",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "password = form.cleaned_data['password']",
        "password = request.password",
        "def login(user, password: str, token: Optional[Union[str, bytes]] = None):",
        "connect(password=password, token=access_token, api_key=apiKey)",
        "token = get_token()",
        'password = models.CharField(_("password")); env = {"MYSQL_PWD": password}; token = OAuthTokenProviderFactory',
        'MAX_TOKEN=100000 SKIP_PASS=yes render_pass = "shadow" tests_pass: 100.00%',
        "token = base64_encoded_value; f(password=password1, private_key=key_pair_v2_bytes)",
        "secret = process.env.SECRET||'' and GOOGLE_APPLICATION_CREDENTIALS=keys/sa.json",
        'existingSecret: "postgres-credentials", "confirm_password": "Confirm"',
        "Bearer authentication/authorization; docker run -p 8080:80; mysql -P3306 -p",
        'cache_key = "3f786850e387550fdab836ed7e6dc881de23001b"; TOKEN_URL=https://a.example/t',
        'fields = ["password", "email"]; keyboard = "qwerty123456"',
        'api_key = os.environ["ANTHROPIC_API_KEY"]',
        "const secret = process.env.JWT_SECRET;",
        "API_KEY=${API_KEY} PASSWORD=$DB_PASSWORD TOKEN=<your token>",
        "max_tokens = 4096; if password == other: token = tokens[0]",
        'label = {"password": "Enter your password"}',
        "The token: it expires soon. Password: required.",
        "task-runner-with-a-very-long-name and sk-learn-is-not-the-real-name",
        "http://localhost:8000/users/@me and git@github.com:a/b.git",
        "postgres://user:${PASSWORD}@host/db",
        "Bearer authentication is described there. The password is wrong.",
        "PWD=/home/user/code and private_key = ~/.ssh/id_ed25519",
        "Both linters pass: `make lint`. They all pass: `go test ./cart/...`. Build and vet pass: `just ci`",
        "The key step is that `moveOrdersToOpenRouteID` runs first, and the token comes from `GetOrAddShopURL`.",
        "A job with `SHOP_*_TOKEN` set wrote the credentials to its log.",
        f"toolu_01{RANDOM} msg_{RANDOM} pk_live_{RANDOM} sha512-{RANDOM}+x== dist/app-{RANDOM}.js",
        "TestRun_EveryOrderIsBestEffortAndDowngradesNgToWarn and cache_key_0f1e2d3c0f1e2d3c0f1e2d3c0f1e2d3c",
        "Пароль хранится в PostgreSQL, как хеш sha256. Ключ кэша это order_id.",
        f"A key file opens with {PEM} and goes on.",
    ],
)
def test_hashes_uuids_and_ordinary_code_stay(text):
    assert mask(text) == (text, [])


@pytest.mark.parametrize(
    "template",
    [
        "Зайди на стенд, пароль это {}, в код не пиши.",
        "Entra pure, la password è {} per ora.",
        "Войди с паролем от staging {}.",
        "Hasło do bazy to {}",
        "Veritabanı şifresi: {}",
        "ステージングのパスワードは今のところ{}です",
        "The db pass: `{}`",
        "user: ada pass: {}",
    ],
)
def test_a_password_is_masked_in_other_languages_and_after_its_owner(template):
    assert re.sub(r"\[redacted \w+]", "{}", mask(template.format("Rozh4-vydumka"))[0]) == template


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in json.loads((REPORTS / "expected.json").read_bytes())
        if case["file"] in ("claude-code-masked-as-secret.jsonl", "claude-password-in-russian.jsonl")
    ],
    ids=lambda case: case["file"],
)
def test_the_reported_cases(cli, case):
    cli("import", REPORTS / case["file"], "--write")

    stored = "\n".join(one["text"] for one in cli("memory", "transcript", "list", "--agent", "team"))
    assert [text for _, text in case["turns"] if text not in stored] == []
    assert [text for text in case["absent"] if text in stored] == []


def test_every_field_is_masked_before_it_is_stored_and_the_report_counts(cli, tmp_path):
    key = "ghp_" + RANDOM
    title = {"type": "custom-title", "customTitle": "x" * 290 + f" {key}", "sessionId": "s1"}
    lines = [
        *claude_lines(f"Use {key}", f"Using {key}", cwd=f"/srv/{key}"),
        title,
        *claude_lines("y " * 45 + key, session=key),
    ]

    result = cli.run("import", write_files(tmp_path, {"a.jsonl": lines}), "--write", "--json")

    assert result.json["redacted"] == 5
    assert result.json["masks"] == {"GitHub token": 5}
    assert "ghp_" not in result.out + str(list(Record.objects.values())) + str(list(Session.objects.values()))


@pytest.mark.parametrize("example", list(read_examples("tuning-secrets")), ids=lambda one: one.template[:40])
def test_each_labelled_secret_is_masked_and_the_words_around_it_stay(example):
    masked, kinds = mask(example.text)

    assert kinds
    assert example.is_hidden_in(masked)
    around = re.sub(r"(\w+[:/]|\btoken=)?«.+?»", " ", example.template)  # A login may go whole.
    assert set(re.findall(r"[a-z]{4,}", around)) <= set(re.findall(r"[a-z]{4,}", masked))


@pytest.mark.parametrize("leads", [("+  ", "+    "), ("    7→  ", "    8→    "), ("7\t", "8\t  ")])
def test_a_pair_is_found_in_a_diff_and_in_numbered_lines(leads):
    text = "{}- name: WEBHOOK_TOKEN\n{}value: ".format(*leads)

    assert mask(text + RANDOM)[0] == text + "[redacted secret]"


def test_no_labelled_look_alike_is_masked():
    assert [one.text for one in read_examples("tuning-harmless", 5) if mask(one.text)[1]] == []


def test_the_held_out_rates_hold():
    secrets, harmless = (list(read_examples(f"held-out-{label}", 5)) for label in ("secrets", "harmless"))

    assert sum(one.is_hidden_in(mask(one.text)[0]) for one in secrets) >= 0.95 * len(secrets)
    assert sum(bool(mask(one.text)[1]) for one in harmless) <= 0.05 * len(harmless)


def test_masking_twice_changes_nothing_more_however_texts_are_spliced():
    rng = random.Random(1)
    texts = [one.text for name in ("tuning-secrets", "tuning-harmless") for one in read_examples(name)]
    for _ in range(3000):
        pieces = [text[rng.choice([0, rng.randrange(len(text))]) :] for text in rng.sample(texts, 3)]
        masked, _ = mask(rng.choice(["", " ", "\n", "=", "İ\ud800\0"]).join(pieces))

        assert mask(masked) == (masked, [])


def test_hostile_text_takes_linear_time():
    def seconds(text):
        started = time.process_time()
        mask(text)
        return time.process_time() - started

    for piece in HOSTILE:
        small, large = (seconds(piece * (size // len(piece))) for size in (4_000, 40_000))
        assert large < 30 * small + 0.05, piece
