"""Finding secrets in text and masking them. Every pattern runs in linear time.

A rule is tried only where one of its hints occurs, which is what makes this cheap enough for gigabytes.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from foundation.core.memo import by_word
from foundation.masking import values

# A word's start, also after an escape: \n in pasted JSON, %3D in a URL, or a terminal's colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[0-9\[]m))"
_WORD = r"[A-Za-z0-9_-]"


@dataclass(frozen=True)
class _Rule:
    kind: str
    hints: tuple[str, ...]
    """Lowercase strings, one of which any match holds."""
    pattern: re.Pattern[str]
    """Its group `secret` is what gets masked."""
    accepts: Callable[[re.Match[str]], bool]


def _looks_random(found: re.Match[str]) -> bool:
    """Tells a key from a hyphenated name that happens to open like one."""
    secret = found["secret"]
    is_name = re.fullmatch(
        r"[a-z]{1,15}\d{0,4}(?:[-_.](?:[a-z]{1,15}\d{0,4}|[A-Z]{1,15}|\d{1,4})){2,}", secret
    )
    return not is_name


def _token(kind: str, hints: str, pattern: str) -> _Rule:
    return _Rule(
        kind, tuple(hints.split()), re.compile(f"{_START}(?P<secret>{pattern})", re.ASCII), _looks_random
    )


def _in_context(kind: str, hints: str, pattern: str, accepts: Callable[[re.Match[str]], bool]) -> _Rule:
    return _Rule(kind, tuple(hints.split()), re.compile(pattern, re.IGNORECASE), accepts)


def _is_value(found: re.Match[str]) -> bool:
    return values.is_value(found["secret"])


def _is_opaque(found: re.Match[str]) -> bool:
    return values.is_opaque(found["secret"])


def _is_literal(found: re.Match[str]) -> bool:
    return values.is_assigned_secret(found["name"], found["secret"], quoted=True)


def _is_bare(found: re.Match[str]) -> bool:
    return values.is_assigned_secret(found["name"], found["secret"], quoted=False)


def _is_in_shell(found: re.Match[str]) -> bool:
    return found["name"].isupper() and values.is_assigned_secret(
        found["name"], found["secret"], quoted=False, in_shell=True
    )


_NAMED = "pass pwd senha secret token credential key"
_NAME = rf"{_START}(?<!_)(?<![A-Za-z0-9]-)(?P<name>(?=[\w-]{{0,40}}?(?:{_NAMED.replace(' ', '|')}))[\w-]{{1,60}}+)"
_SIGN = r"(?:\\?[\"'\]*`]){0,2}(?:: ?str(?:ing)?)?[ \t]{0,20}(?::=|=>|[:=](?![=:]))\*{0,2}[ \t]{0,20}"
_LITERAL = r"(?P<quote>\\?[\"'`])(?P<secret>(?:(?!(?P=quote))[^\n]){3,5000}+)(?P=quote)"
_RULES = (
    _in_context(
        "private key",
        "private",
        # With no end line, as when a paste was cut short, the lines of base64 that follow are taken.
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"|(?:(?:\s|\\[nr])*+(?:(?:Proc-Type|DEK-Info): \S++|[A-Za-z0-9+/=]{16,}+))++))",
        lambda found: True,
    ),
    _token("JWT", "eyj", rf"(?<![_-])eyJ{_WORD}{{8,}}+\.{_WORD}{{2,}}+\.{_WORD}*+"),
    _token("Anthropic key", "sk-ant-", rf"sk-ant-{_WORD}{{16,}}"),
    _token("API key", "sk-", rf"sk-{_WORD}{{20,}}"),
    _token(
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    ),
    _token("GitLab token", "glpat- gldt- glrt- glptt-", rf"gl(?:pat|dt|rt|ptt)-{_WORD}{{16,}}"),
    _token("AWS key", "akia asia abia acca", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token(
        "Google key", "aiza gocspx- ya29.", rf"AIza{_WORD}{{30,}}|GOCSPX-{_WORD}{{20,}}|ya29\.[\w.-]{{20,}}"
    ),
    _token("Slack token", "xox xapp-", r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}"),
    _token("Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    _token("SendGrid key", "sg.", rf"SG\.{_WORD}{{16,64}}\.{_WORD}{{16,}}"),
    _token("Telegram token", ":aa", rf"\d{{8,10}}:AA{_WORD}{{30,}}"),
    _token(
        "API key",
        "hf_ npm_ gsk_ xai- pplx- r8_ dapi _v1_ shp lin_api_ ntn_ secret_ sbp_ hvs. dp.pt. tskey- age-secret-key-",
        r"(?:hf_|npm_|gsk_|xai-|pplx-|r8_|dapi|do[por]_v1_|shp(?:at|ss|ca|pa)_|lin_api_|ntn_|secret_|sbp_|dp\.pt\.)"
        rf"[A-Za-z0-9]{{30,}}|(?:hvs\.|tskey-|AGE-SECRET-KEY-){_WORD}{{24,}}",
    ),
    _token(
        "API key",
        "pypi-age alb_ dckr_pat_ atatt3 sntry glsa_ pmak- nvapi- sb_secret_",
        rf"(?:pypi-AgE|alb_|dckr_pat_|ATATT3|sntry[su]_|glsa_|PMAK-|nvapi-|sb_secret_){_WORD}{{24,}}",
    ),
    _in_context(
        "webhook",
        "hooks.slack.com /api/webhooks/",
        r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})",
        _is_value,
    ),
    _in_context(
        "password",
        "://",
        r"://[^\s:/@]{0,200}:(?!\d+/)(?P<secret>[^\s/\"<>]{1,200}|[^\s@\"<>]{1,200})@[\w\[]",
        _is_value,
    ),
    _in_context(
        "credential",
        "bearer authorization",
        r"(?:\bbearer|authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:basic|token))[ \t]{1,3}"
        r"(?P<secret>[\w.~+/-]{11,}[\w=]=?)",
        _is_opaque,
    ),
    _in_context(
        "password", "curl", r"\s(?:-u|--user)[ =][\"']?[\w.@-]{1,100}:(?P<secret>[^\s\"']{4,200})", _is_value
    ),
    _in_context(
        "password",
        "mysql sshpass docker redis-cli",
        r"(?:\bmysql\w{0,5} (?:[^\n]{0,200}? )?(?-i:-p)|\b(?:sshpass|docker login) (?:[^\n]{0,200}? )?(?-i:-p) "
        r"|\bredis-cli (?:[^\n]{0,200}? )?-a )[\"']?(?!\d+:\d)(?P<secret>[^\s\"'`]{4,200})",
        _is_value,
    ),
    _in_context("credential", "://", r"https://(?P<secret>[\w-]{20,200})@\w", _is_opaque),
    _in_context("secret", _NAMED, _NAME + _SIGN + _LITERAL, _is_literal),
    # Pairs: define('DB_PASSWORD', '...'), {"name": "DB_PASSWORD", "value": "..."} and <password>...</password>.
    _in_context(
        "secret",
        _NAMED,
        rf"(?:(?:define|setenv|setdefault)\([\"']|name[\"']?: ?[\"']?){_NAME}[\"']?(?:, ?|,?\s{{1,40}}(?=v))"
        rf"(?:[\"']?value[\"']?: ?|(?=[\"'][^\"'\n]*[\"']\))){_LITERAL}",
        _is_literal,
    ),
    _in_context("secret", _NAMED, rf"<{_NAME}>(?P<secret>[^<\n]{{3,500}})</", _is_literal),
    # In a shell or a .env file, only a space ends a value, or a semicolon that another name follows.
    _in_context(
        "secret",
        _NAMED,
        rf"{_NAME}=(?P<secret>(?:(?![;&,]\w{{1,40}}=|\\n|[;,]\s)[^\s\"'`]){{3,5000}}+)",
        _is_in_shell,
    ),
    _in_context(
        "secret",
        _NAMED,
        rf"{_NAME}{_SIGN}(?P<secret>(?:(?!&\w{{1,40}}=|\\n)[^\s\"'`,;]){{3,5000}}+)",
        _is_bare,
    ),
    _in_context(
        "secret", "aws_secret", r"(?P<name>aws_secret_access_key) (?P<secret>[\w/+]{30,100})", _is_bare
    ),
    _in_context(
        "secret",
        "--pass --token --api-key --secret password",
        r"(?:--(?:password|token|api-key|secret)|\bpassword is:?|\b(?:with|identified by|encrypted) password)"
        r"[ \t][\"'`]?(?P<secret>(?=[^\s\"'`]{0,200}\d)[^\s\"'`]{5,200}[^\s\"'`.,;)])",
        _is_opaque,
    ),
)
MIN_REPEATED = 6
_ANY_HINT = sorted({hint for rule in _RULES for hint in rule.hints})


@by_word
def _hints_in(word: str) -> tuple[str, ...]:
    return tuple(filter(word.lower().__contains__, _ANY_HINT))


def mask(text: str) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[redacted KIND]`, and the kind of each."""
    text, secrets = _find(text)
    return text, [kind for kind, _ in secrets]


def mask_after(text: str, earlier: Iterable[str]) -> str:
    """`mask`, and also the secrets of `earlier` texts, which this one may repeat with nothing to give them away."""
    text, own = _find(text)
    for kind, secret in sorted(
        {*own, *(one for said in earlier for one in _find(said)[1])}, key=lambda one: -len(one[1])
    ):
        if len(secret) >= MIN_REPEATED:
            text = text.replace(secret, f"[redacted {kind}]")
    return text


def _find(text: str) -> tuple[str, list[tuple[str, str]]]:
    hints = set().union(*filter(None, map(_hints_in, text.split())))
    secrets: list[tuple[str, str]] = []
    for rule in _RULES if hints else ():
        if not hints.isdisjoint(rule.hints):
            text = _apply(rule, text, secrets)
    return text, secrets


def _apply(rule: _Rule, text: str, secrets: list[tuple[str, str]]) -> str:
    pieces, kept, position = [], 0, 0
    while found := rule.pattern.search(text, position):
        start, end = found.span("secret")
        if rule.accepts(found):
            pieces += [text[kept:start], f"[redacted {rule.kind}]"]
            secrets.append((rule.kind, text[start:end]))
            kept = position = end
        else:  # A value that is no secret may hold one, as in `token=login(password="...")`.
            position = max(start, end - 100) if start > found.start() else end
    return "".join([*pieces, text[kept:]])
