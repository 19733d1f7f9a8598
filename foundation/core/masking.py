"""Finding secrets in text and masking them. Every pattern runs in linear time.

A rule is tried only where one of its hints occurs, which is what makes this cheap enough for gigabytes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from foundation.core.memo import by_word

_START = r"(?<![A-Za-z0-9])"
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


_PLACEHOLDER = re.compile(
    r"\$\{.*|\$\(.*|\$[A-Za-z_]+|\$[A-Z_0-9]+|%\w+%|%s|%\(\w+\)s|<.*>|\{.*\}|\[.*|[*x.…•_-]+"
    r"|(?i:your[-_ ].*|.*[-_ ]here)"
    r"|(?i:none|null|nil|true|false|undefined|required|optional|redacted|string|password|secret|token|bearer)",
    re.DOTALL,
)
_NAME_OR_PATH = re.compile(
    r"[A-Z]+(?:_[A-Z]+\d?)+|(?:\.{0,2}|~)(?:/[\w.-]+)+/?|https?://\S+|\w*(?i:password|secret|token|api_?key)"
)
_CODE = re.compile(
    r"[&*@]?[A-Za-z_$][\w$]*(?:(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)+[!?]?|(?:(?:\??\.|::|->)[\w$]+)*!?[(\[<].*)"
)


def _is_value(found: re.Match[str]) -> bool:
    return not _PLACEHOLDER.fullmatch(found["secret"])


def _is_opaque(found: re.Match[str]) -> bool:
    secret = found["secret"]
    return (
        _is_value(found)
        and not _NAME_OR_PATH.fullmatch(secret)
        and not re.fullmatch(r"[A-Za-z][a-z_-]*", secret)
    )


def _is_assigned_secret(found: re.Match[str]) -> bool:
    """Tells `password = "hunter2"` and `DB_PASS=hunter` from `password = form.password` and `token: str`."""
    secret, name = found["secret"], found["name"]
    is_password = re.search("pass|pwd|senha", name, re.IGNORECASE) is not None
    if not _is_value(found) or _NAME_OR_PATH.fullmatch(secret):
        return False
    if found["quote"]:
        is_sentence = (
            secret.count(" ") >= 1
            and (secret[0].isupper() or not is_password)
            and not re.search(r"\d", secret)
        )
        return not is_sentence and (
            is_password or len(secret) >= 12 or (len(secret) >= 6 and _is_opaque(found))
        )
    if _CODE.fullmatch(secret) or secret[0] in "([{`" or secret.startswith(("f'", 'f"', "b'", 'b"')):
        return False
    if name.isupper() and found["sign"] == "=":  # A line of a shell or a .env file.
        return is_password or len(secret) >= 6
    if re.fullmatch(r"[A-Za-z_]+", secret):
        is_random = len(secret) >= 20 and len(re.findall("[a-z][A-Z]", secret)) >= len(secret) / 6
        return is_random or (is_password and len(secret) >= 16 and secret.isalpha() and secret.islower())
    return len(secret) >= (6 if is_password else 12) and not re.fullmatch(
        r"[a-z_]+_\d|[A-Za-z_-]+[.:!?]*", secret
    )


_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|senha|(?<=[_-])(?:pass|pwd)|(?<=;)pwd|secret|token|credentials?"
    r"|(?:api|access|account|auth|private|secret|signing|encryption|license|master|subscription)[_ -]?key(?:_base)?)"
)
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
        "secret",
        "pass pwd senha secret token credential key",
        rf"(?P<name>{_SECRET_NAME})(?:\\?[\"'\]*`]){{0,2}}(?:: ?str(?:ing)?)?"
        r"(?P<sign>[ \t]{0,20}(?::=|=>|[:=](?![=:]))\*{0,2}[ \t]{0,20})(?P<quote>\\?[\"'`])?"
        r"(?P<secret>(?(quote)(?:(?!(?P=quote))[^\n]){3,500}+(?=(?P=quote))"
        r"|(?:(?!&\w{1,40}=)[^\s\"'`,;]){3,500}+))",
        _is_assigned_secret,
    ),
    _in_context(
        "secret",
        "--pass --token --api-key --secret password",
        r"(?:--(?:password|token|api-key|secret)|\bpassword is:?|\b(?:with|identified by|encrypted) password)"
        r"[ \t][\"'`]?(?P<secret>(?=[^\s\"'`]{0,200}\d)[^\s\"'`]{5,200}[^\s\"'`.,;)])",
        _is_opaque,
    ),
)
_ANY_HINT = sorted({hint for rule in _RULES for hint in rule.hints})


@by_word
def _hints_in(word: str) -> tuple[str, ...]:
    return tuple(filter(word.lower().__contains__, _ANY_HINT))


def mask(text: str) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[redacted KIND]`, and the kind of each."""
    hints = set().union(*filter(None, map(_hints_in, text.split())))
    kinds: list[str] = []
    for rule in _RULES if hints else ():
        if not hints.isdisjoint(rule.hints):
            text = _apply(rule, text, kinds)
    return text, kinds


def _apply(rule: _Rule, text: str, kinds: list[str]) -> str:
    pieces, kept, position = [], 0, 0
    while found := rule.pattern.search(text, position):
        start, end = found.span("secret")
        if rule.accepts(found):
            pieces += [text[kept:start], f"[redacted {rule.kind}]"]
            kinds.append(rule.kind)
            kept = position = end
        else:  # A value that is no secret may hold one, as in `token=login(password="...")`.
            position = start if start > found.start() else end
    return "".join([*pieces, text[kept:]])
