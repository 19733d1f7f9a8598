import json

import pytest

from conversations.core.summary import INSTRUCTIONS
from tests.support.provider import Reply


def is_summary(request):
    return INSTRUCTIONS in (
        request.get("system"),
        request.get("instructions") or request["messages"][0]["content"],
    )


def measured(request, text="Done."):
    """A reply whose usage follows the request's size."""
    usage = {"input_tokens": len(json.dumps(request)) // 4, "output_tokens": 10}
    return Reply("The summary." if is_summary(request) else text, usage=usage)


@pytest.fixture
def chat(cli, provider):
    """Sends messages to one conversation with `ana`. The server must refuse none of its requests."""

    class Chat:
        ident = None
        allows_refusals = False

        def arguments(self, message):
            return ("chat", "ana", "--message", message, *(("--resume", self.ident) if self.ident else ()))

        def __call__(self, message):
            turn = cli(*self.arguments(message), "--online")
            self.ident = turn["conversation"]
            return turn

        def refusal(self, message):
            return cli.refusal(*self.arguments(message), "--online")

        def dry_run(self, message):
            return cli(*self.arguments(message))

    provider.default = measured
    yield (made := Chat())
    assert made.allows_refusals or provider.refused == []
