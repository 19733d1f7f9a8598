import json
import re
import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.environment import OIDC_PROVIDER
from tests.support.installation import wait_for

pytestmark = [pytest.mark.browser, pytest.mark.oidc]

ACCOUNTS = {"ada-1": "ada@acme.com", "eve-1": "eve@acme.com", "bob-1": "bob@other.example"}
CONTINUE = "Continue with single sign-on"


@pytest.fixture
def idp(installation, tmp_path):
    command, log = [OIDC_PROVIDER, "--port", "0", "--require-nonce", "true"], tmp_path / "provider.log"
    for sub, email in ACCOUNTS.items():
        command += ["--user-claims", json.dumps({"sub": sub, "email": email, "email_verified": True})]
    with log.open("w") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=stream)
    installation.processes.append(process)
    port = wait_for(lambda: re.search(r"http://127\.0\.0\.1:(\d+)", log.read_text()))[1]
    installation.env |= {
        # To the browser, this name makes it another site, as a real provider is.
        "ALEMBIC_OIDC_ISSUER": f"http://localhost:{port}",
        "ALEMBIC_OIDC_CLIENT_ID": "alembic",
        "ALEMBIC_OIDC_CLIENT_SECRET": "quokka_secret",
        "no_proxy": "127.0.0.1,localhost",
    }
    return process


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def authorize(page, sub):
    page.get_by_placeholder("sub").fill(sub)
    press(page, "Authorize")


def sees(page, text):
    expect(page.locator("body")).to_contain_text(text)
    assert [
        one["id"]
        for one in Axe().run(page).response["violations"]
        if one["impact"] in ("serious", "critical")
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_team_moves_to_single_sign_on_and_gets_back_in_when_it_is_down(idp, open_dashboard, installation):
    page = open_dashboard("--no-worker")
    home = page.server.url
    page.route("https://**", lambda route: route.abort())  # The provider's page names a stylesheet on a CDN.

    page.get_by_text("Administration").click()
    page.get_by_role("link", name="People").click()
    page.get_by_role("link", name="Single sign-on").click()
    page.get_by_label("Domain", exact=True).fill("acme.com")
    press(page, "Allow the domain")
    page.get_by_role("link", name="Your sign-in").click()
    press(page, "Link my account")
    authorize(page, "ada-1")
    sees(page, "You are linked to ada@acme.com")
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(f"{home}/people/sso/")
    press(page, "Turn passwords off")
    sees(page, "They were turned off by ada")
    press(page, "Sign out")
    sees(page, "Passwords are off")

    press(page, CONTINUE)
    press(page, "Deny")
    sees(page, "did not sign you in")
    page.goto(f"{home}/jobs/")
    press(page, CONTINUE)
    authorize(page, "eve-1")
    sees(page, "eve viewer")
    expect(page).to_have_url(f"{home}/jobs/")
    press(page, "Sign out")

    press(page, CONTINUE)
    authorize(page, "bob-1")
    sees(page, "Ask an admin for an invitation link")
    page.reload()
    sees(page, "Start again")
    page.goto(installation("user", "add", "bob", "--role", "member")["link"])
    press(page, CONTINUE)
    authorize(page, "bob-1")
    sees(page, "bob member")
    press(page, "Sign out")

    idp.kill()
    idp.wait()
    press(page, CONTINUE)
    sees(page, "could not be reached")
    page.goto(installation("user", "link", "ada")["link"])
    sees(page, "Welcome, ada")
    press(page, "Sign in this once")
    sees(page, "ada admin")
    assert not re.search("Traceback|quokka|code=", page.server.log)
