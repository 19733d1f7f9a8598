import pytest

from tests.conversations.conftest import chat  # noqa: F401

MODELS = {
    "anthropic": "claude-sonnet-5-5",
    "bedrock": "bedrock:global.anthropic.claude-sonnet-5-5",
    "vertex": "vertex:claude-sonnet-5-5",
    "openai": "openai:gpt-5.2",
    "responses": "openai:gpt-6-astra",
    "gemini": "openai:google/gemini-3-pro",
    "local": "openai:qwen3:8b",
}


@pytest.fixture(autouse=True)
def _every_provider(provider, monkeypatch, tmp_path, cli):
    for name, value in provider.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    for name in list(MODELS.values())[3:]:  # As Sonnet's, so that one set of sums serves all.
        cli("price", "set", name, "--input", 2, "--output", 10, "--cache-read", "0.1")


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]
