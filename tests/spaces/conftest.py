import json

import pytest

from tests.conftest import Api, signed_in
from tests.support.factories import MODEL, claude_lines, write_files
from tests.support.provider import Reply

MARKER = "quokkazebra"
SAID = "We will keep releases on Tuesdays."


@pytest.fixture
def ali(cli):
    """The one member of the private space `vault`, with `page` for the dashboard."""
    api = Api("ali", "member")
    api.page = signed_in("ali", "member")
    cli("space", "create", "vault", "--private", "--member", "ali")
    return api


@pytest.fixture
def history(tmp_path):
    def write(*texts, session="s1", **extra):
        return write_files(tmp_path / session, {"a.jsonl": claude_lines(*texts, session=session, **extra)})

    return write


@pytest.fixture
def distil(cli, provider):
    """Has a model find one claim in each session of a space, and gives the pending records."""

    def run(space, text="Releases are on Tuesdays.", quote=SAID):
        reply = json.dumps({"records": [{"kind": "semantic", "text": text, "quote": quote}]})
        usual, provider.default = provider.default, lambda request: Reply(reply)
        cli("session", "distill", "--agent", space, "--model", MODEL, "--online", "--write")
        provider.default = usual
        return cli("review", "list", "--agent", space)

    return run


@pytest.fixture
def claim(cli, ali, history, distil):
    """A pending claim in the vault, from a session that also holds the marker."""
    cli("import", history(f"{SAID} The client is {MARKER}.", "Noted."), "--space", "vault", "--write")
    return distil("vault")[0]["id"]


def facts(api, space="team", **filters):
    return [
        (one["fact"], one["status"]) for one in api.read("/memory/semantic", agent=space, **filters)["items"]
    ]
