from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme

from foundation.accounts.actors import Actor


def actor_of(request: HttpRequest) -> Actor:
    """Who is asking, as `GateMiddleware` found from the session or the token."""
    actor: Actor = request.actor  # type: ignore[attr-defined]
    return actor


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def is_page_form(request: HttpRequest) -> bool:
    """A signed-in person's form or button, whose answer is a whole page."""
    is_page = not (is_api(request) or is_htmx(request))
    return request.method == "POST" and is_page and bool(getattr(request, "actor", None))


def next_path(request: HttpRequest) -> str:
    """Return where `?next=` asks to go afterwards, if that is on this site."""
    return _on_this_site(request.GET.get("next", ""))


def came_from(request: HttpRequest) -> str:
    """The page of this site whose form or link made the request, if the browser says."""
    page = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(page, request.get_host()):
        return ""
    return _on_this_site(urlsplit(page)._replace(scheme="", netloc="").geturl())


def _on_this_site(target: str) -> str:
    return target if target.startswith("/") and url_has_allowed_host_and_scheme(target, None) else ""


def absolute_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def as_arguments(given: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A form's or a body's values, under the names that services take. Forms and JSON call a space `agent`."""
    return {"space" if key == "agent" else key: value for key, value in dict(given).items()}
