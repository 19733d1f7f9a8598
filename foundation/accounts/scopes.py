"""What a token's scope opens. A route that isn't named here is closed to a narrow token."""

import re

from foundation.accounts.models import Scope

_AGENT = r"/mcp/?|/api/v1/(me|hooks|sync|(employees/[^/]+/)?(tools(/[^/]+)?|memory-block))"
_CAPTURE = r"/api/v1/(me|capture/\w+)"
_DISTILLING = r"/api/v1/distillations/(outlook|next|submit|give-back)"
_ROUTES: dict[str, re.Pattern[str]] = {
    Scope.FULL: re.compile(r".*", re.DOTALL),
    Scope.AGENT: re.compile(_AGENT),
    Scope.CAPTURE: re.compile(_CAPTURE),
    Scope.LAPTOP: re.compile(rf"{_AGENT}|{_CAPTURE}|{_DISTILLING}|/api/v1/(verify/\w+|why)"),
}


def scope_allows(scope: str, path: str) -> bool:
    return _ROUTES[scope].fullmatch(path) is not None
