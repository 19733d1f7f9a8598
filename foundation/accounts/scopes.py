"""What a token's scope opens. A route that isn't named here is closed to a narrow token."""

import re

from foundation.accounts.models import Scope

_ROUTES: dict[str, re.Pattern[str]] = {
    Scope.FULL: re.compile(r".*", re.DOTALL),
    Scope.AGENT: re.compile(r"/mcp/?|/api/v1/(me|employees/[^/]+/(tools(/[^/]+)?|memory-block))"),
    Scope.CAPTURE: re.compile(r"/api/v1/(me|capture/\w+)"),
}


def scope_allows(scope: str, path: str) -> bool:
    return _ROUTES[scope].fullmatch(path) is not None
