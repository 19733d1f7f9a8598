"""A result as each chat service shows it."""

from importlib import import_module

import pytest
from django.apps import apps

from employees.core.posts import guess_service
from employees.webhooks.models import Webhook
from tests.support.factories import hire

SLACK, TEAMS = "/services/T1/B1/x", "/workflows/1f/triggers/manual/paths/invoke?sig=x"
REPORT = """## **Two** blockers

- The **oven** is *cold*: see [the log](http://x.test/a?b=1&c=2)
  1. Run `a <b> **c**`
- ~~Flour~~ <!here> @here

| Part | State |
|---|---|
| till | down |

```sh
ls **/*.py
```
"""
IN_SLACK = """*Two blockers*

• The *oven* is _cold_: see the log (http://x.test/a?b=1&amp;c=2)
    1. Run `a &lt;b&gt; **c**`
• ~Flour~ &lt;!here&gt; @\u200bhere

*Part* | *State*
till | down

```
ls **/*.py
```"""


@pytest.fixture
def post(cli, provider, team_chat):
    def shown(path, reply, *flags):
        cli("webhook", "add", "chat", team_chat.url.replace("/hooks/T0KENINPATH", path), *flags)
        hire(schedule=[{"cron": "0 9 * * 1", "goal": "Report.", "online": True, "deliver": "chat"}])
        provider.will(reply)
        cli("schedule", "run", cli("schedule", "list")[0]["id"], "--online")
        return team_chat.posts[-1].partition("reports:\n\n")[2]

    return shown


def test_slack_gets_its_own_marks(post):
    assert post(SLACK, REPORT) == IN_SLACK


def test_mattermost_gets_markdown_and_fetches_nothing(post):
    shown = post("/hooks/x", REPORT)

    assert shown.startswith("## **Two** blockers")
    assert "fetched" not in shown


def test_teams_gets_a_card_with_no_heading_or_hidden_address(post):
    shown = post("/relay", REPORT, "--service", "teams")

    assert shown.startswith(
        "**Two blockers**\n\n- The **oven** is _cold_: see the log (http://x.test/a?b=1&c=2)"
    )


@pytest.mark.parametrize("piece", ["窯が冷たい。", "a\n", '""'])
def test_a_long_result_fits_a_card(post, piece):
    assert post(TEAMS, piece * 12_000).endswith("The rest is in Alembic.]")


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("https://hooks.slack.com/triggers/T1/2/x", "slack"),
        (f"https://prod-1.westeurope.logic.azure.com:443{TEAMS}", "teams"),
        (f"https://a1.environment.api.powerplatform.com/powerautomate/automations/direct{TEAMS}", "teams"),
        ("https://notslack.com/hooks/x", "mattermost"),
    ],
)
def test_an_address_tells_its_service_also_for_a_stored_webhook(cli, url, service):
    assert cli("webhook", "add", "chat", url)["service"] == guess_service(url) == service
    Webhook.objects.update(service="mattermost")

    import_module("employees.migrations.0011_services_of_webhooks").name_services(apps, None)

    assert cli("webhook", "list")[0]["service"] == service


@pytest.mark.parametrize("path", [SLACK, TEAMS, "/hooks/x"])
def test_what_markdown_had_escaped_is_screened_too(post, path):
    token = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"

    shown = post(path, f"It holds ghp\\_{token} and &#x202e;more.")

    assert token not in shown
    assert "\N{RIGHT-TO-LEFT OVERRIDE}" not in shown
