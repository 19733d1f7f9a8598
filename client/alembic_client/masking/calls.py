"""Secrets that code passes as arguments, and those in SQL."""

import re

from alembic_client.masking import values
from alembic_client.masking.assignments import NAME, is_secret_of, name_of
from alembic_client.masking.names import HINTS
from alembic_client.masking.rule import LITERAL, QUOTE, Found, MaskRule, behind, each, value, when, where

_COMMA = r",\s{0,40}"
_ARGUMENT = rf"(?:{QUOTE}[^\"'\n]{{0,200}}+[\"']|[\w.]{{1,60}}+)"
_TAKES_LOGIN = "auth|login|credential|getconnection|authenticate"
_CONNECTS = "connect|mysqli|sequelize|pdo|create_user|create_superuser|createuser|signin|sign_in|bind|ftp"
_TAKES_KEY = "client|api|stripe|fernet|openai|anthropic|resend|bot|hmac.new|cipher|signer|serializer"


def _is_password(found: Found) -> bool:
    text = found["secret"]
    if values.looks_like_password(text):
        return True
    return values.is_literal(text) and not values.is_sentence(text) and not values.is_description(text)


def _is_second_of_login(found: Found) -> bool:
    """Return whether the second of two values is a login's password.

    A list may be one of scopes, and other functions with such names take any two words.
    """
    text = found["secret"]
    has_user = re.search(r"[\"']|user|name|mail", found["others"], re.IGNORECASE)
    is_word = text.isalnum() and len(text) >= (5 if found["opening"] == "(" else 9)
    is_phrase = found["opening"] == "(" and re.fullmatch(r"[a-z]+(?:[- ][a-z]+){2,}", text)
    is_words_after_user = bool(has_user and (is_word or is_phrase))
    return _is_password(found) and (values.looks_like_password(text) or is_words_after_user)


def _is_password_among_arguments(text: str) -> bool:
    """Return whether an argument looks like a password.

    A host, a database or a user doesn't, though they are often a word and one digit.
    """
    return values.looks_like_password(text) and not re.fullmatch(
        r"[a-z_.-]+\d?|[a-z]+[-_]\w+|.*[:/=].*", text
    )


def _is_set_by_name(found: Found) -> bool:
    name, text = name_of(found), found["secret"]
    if not is_secret_of(name, text, is_certain=True):
        return False
    is_setting = behind(
        found, r"(?:define|env|environ\.get|setdefault|setproperty|env\.fetch)\([\"'][\w.-]{0,60}", 80
    )
    is_argument = is_setting or behind(found, rf"\({QUOTE}[^\"'\n]{{0,60}}", 70)
    if is_setting:
        return True
    return bool(is_argument) and (values.looks_like_password(text) or values.is_random(text))


def _is_given_to_setter(found: Found) -> bool:
    name = name_of(found)
    is_setter = name.startswith(("set", "with")) or values.is_random(found["secret"])
    return is_setter and is_secret_of(name, found["secret"], is_certain=True)


def _is_in_sql(found: Found) -> bool:
    statement = r"\b(?:(?:create|alter) (?:user|role)\b[^;]{1,150}|grant [^;]{1,150}|with |encrypted )"
    is_statement = found[0].startswith("IDENTIFIED") or behind(found, statement, 170)
    return bool(is_statement) and _is_password(found)


RULES = (
    MaskRule(
        "password",
        _TAKES_LOGIN,
        rf"(?:{_TAKES_LOGIN})s?(?:{QUOTE}? ?[:=] ?|\.basic)?(?P<opening>[(\[])\s{{0,40}}"
        rf"(?P<others>(?:{_ARGUMENT}{_COMMA}){{1,2}}?)"
        rf"{LITERAL},?\s{{0,40}}[)\]]",
        where(_is_second_of_login),
    ),
    # A key in the user's place.
    MaskRule(
        "secret",
        "auth",
        rf"auth ?=? ?\({LITERAL}{_COMMA}[\"'](?:x|api_token|x-oauth-basic)?[\"']\)",
        when(values.is_random),
    ),
    # A user and then a password among other arguments, as in connect("localhost", "root", "...", "shop").
    MaskRule(
        "password",
        _CONNECTS,
        rf"(?:{_CONNECTS})\w{{0,20}}+\(\s{{0,40}}(?P<part>{_ARGUMENT}(?:{_COMMA}{_ARGUMENT}){{1,5}}+)",
        each(rf",\s{{0,40}}{LITERAL}", when(_is_password_among_arguments)),
    ),
    # A client that is made from nothing but its key.
    MaskRule(
        "secret",
        _TAKES_KEY,
        rf"(?:{_TAKES_KEY})(?:\.new|[\"']\))?\(b?{LITERAL}",
        when(lambda text: values.is_random(text, 20) and not values.is_identifier(text)),
    ),
    # define('DB_PASSWORD', '...'), headers.set("X-Api-Key", "..."), and a test that types into a field.
    MaskRule(
        "secret",
        HINTS,
        rf"{NAME}\]?{QUOTE}(?:{_COMMA}(?:default=)?|\)\.(?:type|fill|send_?keys)\(){LITERAL}\s{{0,3}}\)",
        where(_is_set_by_name),
    ),
    MaskRule("secret", HINTS, rf"{NAME}\({LITERAL}\)", where(_is_given_to_setter)),
    MaskRule(
        "secret",
        "jwt.",
        rf"jwt\.(?:sign|verify|encode|decode)\((?:[\w.]{{1,60}}|\{{[^}}\n]{{0,200}}\}}){_COMMA}{LITERAL}",
        where(_is_password),
    ),
    MaskRule(
        "password", "btoa(|b64encode(|buffer.from(", rf"[\w.]{{4,11}}\(b?{LITERAL}", when(values.is_login)
    ),
    MaskRule(
        "password",
        "identified |password '",
        r"(?:identified (?:with \w{1,40} )?by (?:password )?|password )" + value(r"[^\s;,]{3,200}+"),
        where(_is_in_sql),
    ),
)
