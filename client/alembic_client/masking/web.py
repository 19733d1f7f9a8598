"""Secrets in addresses, headers, cookies and the files that hold logins for hosts."""

import re

from alembic_client.masking import values
from alembic_client.masking.rule import QUOTE, Found, MaskRule, behind, each, earlier, value, when, where

_SESSION_COOKIE = re.compile(r"sess|sid|auth|token|jwt|login|remember|secret|csrf|xsrf", re.IGNORECASE)
_GAP = r"(?:\s|\\n){1,40}+"
_CREDENTIAL = r"(?P<secret>[\w.~+/|:-]{11,}[\w=]=?)"
_SECRET_PATHS = (
    "/reset|/password|/invit|/verify|/confirm|/magic|/activate|/webhook|/hooks|infura.io|alchemy.com"
)


def _is_long(text: str) -> bool:
    if values.is_random(text):
        return True
    is_long_run = len(text) >= 20 and text.isalnum()
    return is_long_run and values.is_value(text) and not values.is_variable(text)


def _is_secret_cookie(found: Found) -> bool:
    text = found["secret"]
    if _SESSION_COOKIE.search(found["name"]):
        if _is_long(text):
            return True
        return len(text) >= 8 and values.is_opaque(text) and not values.is_code(text)
    return values.is_random(text, 12)


def _is_secret_parameter(found: Found) -> bool:
    is_parameter = behind(found, r"(?:[?&]|&amp;|\\u0026|%26)(?:[\w-]{1,20}[-_])?|x-(?:amz|goog)-", 30)
    text = found["secret"]
    is_signature = found[0].lower().startswith(("sig", "hmac")) and (
        _is_long(text) or values.looks_like_password(text)
    )
    return bool(is_parameter) and (is_signature or values.is_random(text, 12))


def _is_secret_in_path(found: Found) -> bool:
    text = found["secret"]
    return values.is_random(text) and not values.is_identifier(text) and bool(behind(found, r"://\S*", 200))


_cookies = each(
    rf"(?<![\w.-])(?P<name>[\w.-]{{1,100}}+)(?:=\"?|{QUOTE}: ?{QUOTE})(?P<secret>[^\s;,\"'`\\]{{1,5000}}+)",
    where(_is_secret_cookie),
)

RULES = (
    MaskRule(
        "webhook",
        "hooks.slack.com|/api/webhooks/",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|/api/webhooks(?<=discord\.com/api/webhooks)"
        r"|/api/webhooks(?<=discordapp\.com/api/webhooks))/(?P<secret>[\w/-]{20,})",
        when(values.is_value),
    ),
    MaskRule(
        "password",
        "://",
        r"://[^\s:/]{0,200}+:(?!\d+/)(?P<secret>[^\s/\"<>]{1,200}|[^\s@\"<>]{1,200})@[\w\[]",
        when(values.is_value),
    ),
    MaskRule(
        "credential",
        "://",
        r"(?:(?<=https)|(?<=http))://(?P<secret>[\w-]{20,200}+)@\w",
        when(values.is_opaque),
    ),
    MaskRule(
        "password",
        "@tcp(|@unix(",
        r"@",
        earlier(r"\w:(?P<secret>[^\s\"'`:]{3,100})", when(values.is_value), 102),
    ),
    MaskRule(
        "password",
        "oracle:thin:|sqlplus ",
        r"(?:oracle:thin:|sqlplus (?:-\w )?)\w{1,40}/(?P<secret>[^\s@]{3,100})",
        when(values.is_value),
    ),
    MaskRule("credential", "bearer", rf"\bbearer[ \t]{{1,3}}{_CREDENTIAL}", when(values.is_opaque)),
    MaskRule(
        "credential",
        "authorization",
        rf"authorization{QUOTE}?\]?\s{{0,3}}[:=,]\s{{0,3}}{QUOTE}?(?:bearer|basic|token|api-?key|key|bot|oauth|ssws|digest|negotiate|ntlm)"
        r"[ \t]{1,3}(?:token=)?+(?P<secret>[\w.~+/|:-]{5,}[\w=]=?)",
        when(lambda text: _is_long(text) or (values.is_opaque(text) and not re.fullmatch(r"[a-z]+=", text))),
    ),
    MaskRule("credential", "basic ", r"\bbasic (?P<secret>[a-z0-9+/]{12,500}+={0,2})", when(values.is_login)),
    MaskRule(
        "credential",
        "sig=|signature=|hmac=|key=|code=|appid=|jwt=|sid=|session=|sessionid=|ticket=",
        r"\w{3,9}=(?P<secret>[\w%+/=.~-]{12,5000}+)",
        where(_is_secret_parameter),
    ),
    # Links that work for whoever has them.
    MaskRule(
        "credential",
        _SECRET_PATHS,
        rf"(?:{_SECRET_PATHS})[\w.-]{{0,20}}+/(?:[\w-]{{1,12}}+/){{0,2}}(?P<secret>[\w-]{{20,300}}+)(?![./]\w)",
        where(_is_secret_in_path),
    ),
    MaskRule(
        "cookie",
        "cookie",
        rf"cookies?(?:{QUOTE}?\]? ?[:=] ?|{QUOTE}, ?| (?=[\"']))(?P<part>[^\n]{{3,8000}}+)",
        _cookies,
    ),
    MaskRule("cookie", " -b ", rf" -b (?P<part>{QUOTE}[^\n\"']{{3,8000}}+|\S{{3,8000}}+)", _cookies),
    # .netrc and .pgpass
    MaskRule(
        "password",
        "machine|default",
        rf"(?:machine{_GAP}(?=\S{{0,100}}[.\d]|localhost|\S{{1,100}}{_GAP}login{_GAP}\S{{1,100}}{_GAP}password)"
        r"[^\s\\]{1,100}+"
        rf"|default(?={_GAP}login))(?:{_GAP}(?:login|account|port){_GAP}[^\s\\]{{1,100}}+){{0,3}}{_GAP}password{_GAP}{value()}",
        when(values.is_literal),
    ),
    MaskRule(
        "password",
        ":5432:|:5433:|:6432:|:*:",
        r":(?:\d{4}|\*):[\w*-]{1,63}:[\w*.@-]{1,63}:(?P<secret>[^\s\"'`]{4,200}+)",
        when(values.is_literal),
    ),
)
