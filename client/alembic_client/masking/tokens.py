"""Keys and tokens that are known by their own shape, wherever they stand."""

import re

from alembic_client.masking.rule import START, Found, MaskRule, Span, behind, when

_WORD = r"[A-Za-z0-9_-]"
_NAME = re.compile(r"[a-z]{1,15}\d{0,4}(?:[-_.](?:[a-z]{1,15}\d{0,4}|[A-Z]{1,15}|\d{1,4})){2,}")


def _token(kind: str, prefixes: str, rest: str) -> MaskRule:
    """Build a rule for a token with a known opening.

    A hyphenated name that happens to open like a key is left.
    """
    pattern = rf"{START}(?P<secret>(?-i:(?:{'|'.join(map(re.escape, prefixes.split()))}){rest}))"
    return MaskRule(
        kind, "|".join(prefixes.lower().split()), pattern, when(lambda text: not _NAME.fullmatch(text))
    )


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
    _token("GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas-", rf"{_WORD}{{16,}}"),
    _token("AWS key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("Google key", "AIza", rf"{_WORD}{{30,}}"),
    _token("Google key", "GOCSPX-", rf"{_WORD}{{20,}}"),
    _token("Google key", "ya29. 1//0", r"[\w.-]{20,}"),
    _token("Slack token", "xox", r"[a-z]-[A-Za-z0-9-]{10,}"),
    _token("Slack token", "xapp-", r"[A-Za-z0-9-]{10,}"),
    _token("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    _token("SendGrid key", "SG.", rf"{_WORD}{{16,64}}\.{_WORD}{{16,}}"),
    MaskRule("Telegram token", ":aa", rf"(?-i::AA){_WORD}{{30,}}", _with_bot_number),
    _token(
        "API key",
        "hf_ npm_ gsk_ xai- pplx- r8_ dapi dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ lin_api_ ntn_ secret_ "
        "sbp_ dp.pt. rubygems_ pul-",
        r"[A-Za-z0-9]{30,}",
    ),
    _token(
        "API key",
        "hvs. tskey- AGE-SECRET-KEY- pypi-AgE alb_ dckr_pat_ ATATT3 sntrys_ sntryu_ glsa_ PMAK- nvapi- sb_secret_ "
        "figd_ sq0atp- sq0csp- xkeysib- pscale_pw_ pscale_tkn_ lsv2_ tvly- NRAK-",
        rf"{_WORD}{{24,}}",
    ),
)
