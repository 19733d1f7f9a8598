"""Keys and tokens that are known by their own shape, wherever they stand."""

import re
from string import hexdigits

from alembic_client.masking import values
from alembic_client.masking.rule import LONG_RUN, START, Found, Locate, MaskRule, Span, ahead, behind, when

_WORD = r"[A-Za-z0-9_-]"
_MORE = rf"(?:\.{_WORD}{{2,}}+)*+"
"""The further parts of a token that has dots in it."""
_NO_SECRETS = (
    r"sha\d*|md5|pk|cs|pi|id|msg|req|resp|call|toolu|srvtoolu|chatcmpl|file|user|org|run|evt|thread|nonce"
)
"""The prefixes of hashes, ids and publishable keys."""
_PREFIX = (
    rf"{START}(?<![/+._%\\[-])(?!(?:{_NO_SECRETS})[-_])"
    r"(?-i:(?:[a-z][a-z0-9]{1,11}[-_]){1,3}|(?:[A-Z][A-Z0-9]{1,11}[-_]){1,3})"
)
_HASHES = (32, 40, 64)
_NAME = re.compile(r"[a-z]{1,15}\d{0,4}(?:[-_.](?:[a-z]{1,15}\d{0,4}|[A-Z]{1,15}|\d{1,4})){2,}")


def _token(kind: str, prefixes: str, rest: str) -> MaskRule:
    """Build a rule for a token with a known opening.

    A hyphenated name that happens to open like a key is left.
    """
    pattern = rf"{START}(?P<secret>(?-i:(?:{'|'.join(map(re.escape, prefixes.split()))}){rest}))"
    return MaskRule(
        kind, "|".join(prefixes.lower().split()), pattern, when(lambda text: not _NAME.fullmatch(text))
    )


def _with_head(pattern: str) -> Locate:
    """Return a locator for a token whose start, which matches `pattern`, stands before the hint."""
    return lambda found: [(head.start(), found.end())] if (head := behind(found, START + pattern)) else []


def _marked(marks: str, before: str, after: str) -> MaskRule:
    """Build a rule for a token that is known by a mark in its middle."""
    return MaskRule(
        "API key", marks, rf"(?:{'|'.join(map(re.escape, marks.split('|')))}){after}", _with_head(before)
    )


def _with_makers_prefix(found: Found) -> list[Span]:
    """Locate a token of a maker that no rule names: a short prefix, and then a long random part."""
    prefix = behind(found, _PREFIX, 40)
    if not prefix or not values.is_random(body := found["secret"]) or ahead(found, r"[+/]|\.\w"):
        return []
    is_mixed = not (body.islower() or body.isupper() or body.isalpha())
    says_so = re.search(r"(?:^|[-_])(?:live|test|prod|key|api|pat|sk|token|secret)[-_]\Z", prefix[0])
    return [(prefix.start(), found.end())] if is_mixed or (says_so and len(body) not in _HASHES) else []


def _with_bot_number(found: Found) -> list[Span]:
    number = behind(found, rf"(?:{START}|(?<=/bot))\d{{8,10}}", 10)
    return [(number.start(), found.end())] if number else []


RULES = (
    MaskRule(
        "private key",
        "-----begin ",
        # With no end line, as when a paste was cut short, the lines of base64 that follow are taken.
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"|(?:(?:\s|\\[nr])*+(?:(?:Proc-Type|DEK-Info): \S++|[A-Za-z0-9+/=]{16,}+))++))",
        when(bool),
    ),
    _token("JWT", "eyJ", rf"(?<![_-]eyJ)(?:(?!meyJ){_WORD}){{8,}}+\.{_WORD}{{2,}}+\.{_WORD}*+"),
    _token("Anthropic key", "sk-ant-", rf"{_WORD}{{16,}}"),
    _token("API key", "sk-", rf"{_WORD}{{20,}}"),
    _token("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    _token("GitHub token", "github_pat_", r"\w{20,}"),
    _token(
        "GitLab token",
        "glpat- gldt- glrt- glptt- glcbt- gloas- glffct- glft- glimt- glagent- glsoat- GR1348941",
        rf"{_WORD}{{16,}}{_MORE}",
    ),
    _token("AWS key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("AWS key", "A3T", r"[A-Z0-9]{17}(?![A-Za-z0-9])"),
    _token("Google key", "AIza", rf"{_WORD}{{30,}}"),
    _token("Google key", "GOCSPX-", rf"{_WORD}{{20,}}"),
    _token("Google key", "ya29. 1//0", r"[\w.-]{20,}"),
    _token("Slack token", "xox", r"[a-z]-[A-Za-z0-9-]{8,}"),
    _token("Slack token", "xapp-", r"[A-Za-z0-9-]{10,}"),
    _token("Stripe key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", r"[A-Za-z0-9]{16,}"),
    _token("SendGrid key", "SG.", r"(?:[\w=.-]{66}|[\w-]{16,64}\.[\w-]{16,})"),
    MaskRule("Telegram token", ":aa", rf"(?-i::AA){_WORD}{{30,}}", _with_bot_number),
    _token(
        "API key",
        "hf_ npm_ gsk_ xai- pplx- r8_ dapi dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ lin_api_ ntn_ secret_ "
        "sbp_ dp.pt. rubygems_ pul- p8e- AKCp cmVmd CLOJARS_ EZAK EZTK api_org_ ico- pnu_ rdme_ "
        "shippo_live_ shippo_test_ apify_api_ ak_live_ rootly_ slk_ s-s4t2ud- s-s4t2af-",
        r"[A-Za-z0-9]{30,}",
    ),
    _token(
        "API key",
        "hvs. hvb. hvr. tskey- AGE-SECRET-KEY- pypi-AgE alb_ dckr_pat_ dckr_oat_ ATATT3 sntryu_ glsa_ PMAK- nvapi- "
        "sb_secret_ figd_ figp_ sq0atp- sq0csp- xkeysib- lsv2_ tvly- NRAK- NRII- NRIQ- sgp_ dt0c01. fo1_ HRKU- "
        "sha256~ tk-us- FLWSECK- FLWSECK_TEST- ATCTT3 CCIPAT_ CFPAT- bkua_ pcsk_ sk.eyJ shltm_ BBFF-",
        rf"{_WORD}{{24,}}{_MORE}",
    ),
    _token(
        "API key",
        "pscale_pw_ pscale_tkn_ pscale_oauth_ fio-u- duffel_live_ duffel_test_",
        r"[\w=.-]{31,}[\w=-]",
    ),
    _token(
        "API key",
        "ops_eyJ ABSK bedrock-api-key- fm1a_ fm1r_ fm2_ eyJrIjoi glc_ sntrys_ ZXlKaGJHY2lPaU",
        r"[\w+/]{30,}={0,3}(?:_[\w+/]{30,})?",
    ),
    _token("API key", "sm_aat_ sm_pat_ sm_sat_ LTAI", r"[A-Za-z0-9]{16,30}(?![A-Za-z0-9])"),
    _token("API key", "EAAA", r"(?:[\w-]{60}|[\w-]{22,59})(?![\w+/=-])"),
    _token("API key", "EAA", r"[A-Za-z0-9]{90,400}(?![\w+/=-])"),
    # With its first digit, since "sk" alone is in many words.
    _token("API key", " ".join(f"SK{digit}" for digit in hexdigits), r"[0-9a-fA-F]{31}(?![A-Za-z0-9])"),
    _token("API key", "API-", r"[A-Z0-9]{26,34}(?![A-Za-z0-9])"),
    _token("API key", "A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    _token("API key", "4b1d", r"(?![a-f0-9]{38})[A-Za-z0-9]{38}(?![A-Za-z0-9])"),
    _token("API key", "_gitlab_session=", r"[a-z0-9]{32}"),
    _token("API key", "v1.0-", r"[a-f0-9]{24}-[a-f0-9]{100,}"),
    _token("API key", "pat. sat.", rf"{_WORD}{{22}}\.\w{{24}}\.\w{{20}}"),
    MaskRule("API key", LONG_RUN, r"[a-f0-9]{64}", _with_head(r"pat[a-z0-9]{14}\.")),
    _marked(".atlasv1.", r"[a-z0-9]{14}", r"[\w=-]{60,}"),
    _marked(".acc_|.acc-", r"[a-z]{2,8}_\w{5,30}\.\w{4,6}", r"[\w-]{10,32}\.[\w+/=-]{30,}"),
    _marked("q~", r"[\w~.]{3}\d", r"[\w~.-]{31,34}"),
    _marked("_mmk", r"[a-z0-9]{6}_[a-z0-9]{29}", r"\b"),
    MaskRule("API key", LONG_RUN, r"(?P<secret>[a-z0-9]++)[\w-]*+", _with_makers_prefix),
)
