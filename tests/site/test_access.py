import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from foundation.web.filters import markdown
from tests.support.factories import hire

OPEN = {"/healthz", "/sign-in/", "/join/1/", "/join/1/sso/", "/sso/start/", "/sso/callback/"}
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def every_path(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + re.sub(r"<[^>]+>", "1", str(entry.pattern))
        yield from every_path(entry.url_patterns, path) if isinstance(entry, URLResolver) else [path]


def test_every_page_and_route_is_closed_to_strangers(client):
    paths = set(every_path())
    assert len(paths) > 80
    assert paths > OPEN

    for path in paths - OPEN:
        for method in METHODS:
            response = client.generic(method, path)
            if path.startswith("/api/"):
                assert response.status_code == 401, (method, path)
                assert list(response.json()) == ["detail"], (method, path)
            else:
                assert response.get("Location") == f"/sign-in/?next={path}", (method, path)


def test_a_cookie_does_not_open_the_api_nor_a_token_the_pages(admin, api):
    assert admin.get("/api/v1/me").status_code == 401
    assert api.get("/").status_code == 302


def test_every_form_needs_its_csrf_token(admin):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = admin.cookies

    statuses = {path: strict.post(path).status_code for path in every_path() if not path.startswith("/api/")}

    assert {path for path, status in statuses.items() if status != 403} == set()


def test_no_address_breaks_on_an_empty_store_or_an_absurd_id(admin, api_as):
    api = api_as("admin")
    for path in every_path():
        for variant in {path, path.replace("/1", "/" + "9" * 30)} - {"/sign-out/", "/api/v1/ready"}:
            client = api if path.startswith("/api/") else admin
            for method in METHODS:
                response = client.generic(method, variant + "?cursor=x&q=%22", "{}", "application/json")
                assert response.status_code < 500, (method, variant)
                if client is api and response.status_code >= 400:
                    assert isinstance(response.json()["detail"], str)


def test_pages_have_a_strict_content_security_policy(client):
    policy = client.get("/sign-in/")["Content-Security-Policy"]

    assert "default-src 'none'" in policy
    assert set(re.findall(r"'[^']+'|\*|\w+:", policy)) == {"'none'", "'self'"}


@pytest.mark.parametrize(
    "text",
    ["<script>x</script>", "![a](http://127.0.0.1/a.png)", "[a](javascript:x)", "<img src=x onerror=y>"],
)
def test_markdown_runs_nothing_and_loads_nothing(text):
    html = markdown(f"**Bold** {text}")

    assert "<strong>Bold</strong>" in html
    assert not re.search(r'<script|<img|href="javascript', html)


def test_the_web_takes_no_server_path(member, api, tmp_path):
    for kind in ("sessions", "skills", "employees", "memory"):
        given = {"files": str(tmp_path), "path": str(tmp_path), "agent": "team"}

        assert "Choose at least one file" in member.post(f"/import/{kind}/", given).text
        assert api.post(f"/api/v1/imports/{kind}", given).status_code == 422


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ("{", 422, "Not valid JSON"),
        ("[]", 422, "JSON object"),
        ('{"goal": 1}', 422, "'goal'"),
        ("[" * 5000, 413, "nested"),
    ],
    ids=["broken", "list", "type", "deep"],
)
def test_a_bad_body_gets_a_detail_that_names_the_cause(api, body, status, named):
    hire()

    response = api.post("/api/v1/employees/ana/dry-run", body, "application/json")

    assert response.status_code == status
    assert named in response.json()["detail"]


def test_the_schema_lists_the_fixed_routes(api):
    paths = api.read("/openapi.json")["paths"]

    assert {"/api/v1/memory/search", "/api/v1/memory/{store}", "/api/v1/employees/{id}/dry-run"} <= set(paths)
