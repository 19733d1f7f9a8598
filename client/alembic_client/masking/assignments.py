"""A value beside a telling name, in code, a shell, JSON, YAML, TOML or XML."""

import re
import string

from alembic_client.masking import values
from alembic_client.masking.names import HINTS, Holds, classify_name
from alembic_client.masking.rule import (
    LINE_END,
    LITERAL,
    QUOTE,
    Found,
    Locate,
    MaskRule,
    Span,
    ahead,
    behind,
    compiled,
    each,
    value,
    when,
    where,
)

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
NAME = r"(?P<name>[\w-]{1,60}+)"
"""From the hint on. `name_of` adds what stands before."""
_TYPE = r"(?:: ?&?(?:'static )?(?:Secret)?str(?:ing)?\??| string|\[\])?"
_SIGN = rf"(?:\\?[\"'\]*`]){{0,2}}{_TYPE}[ \t]{{0,20}}(?::=|=>|\?=|[:=](?![=:]))\*{{0,2}}[ \t]{{0,20}}"
_NEXT_LINE = rf"(?:[|>][-+]?)?{LINE_END}[ \t]{{1,40}}"
_BARE = r"(?:(?!&(?:amp;)?\w{1,40}=|\\[n\"]|</|\)\]\()[^\s\"'`,;]){3,5000}+"
# In a shell or a .env file, only a space ends a value, or a semicolon that another name follows.
_IN_SHELL = r"(?:(?![;&,]\w{1,40}=|\\[n\"]|\)\]\(|[;,](?:\s|\Z))[^\s\"'`]){3,5000}+"
_IN_PAIR = value(r"[^\s\"'`,}]{3,5000}+")
_NAME_KEY = rf"(?:name|key){QUOTE}?[ \t]{{0,20}}[:=][ \t]{{0,3}}{QUOTE}?[\w./-]{{0,100}}"
_VALUE_KEY = rf"{QUOTE}?(?:parameter)?value{QUOTE}?[ \t]{{0,20}}[:=][ \t]{{0,3}}(?:(?=[|>]){_NEXT_LINE})?"
# Also a comment, a diff's sign, and the line number that a viewer adds.
_BETWEEN = r"(?:\n[-+](?=  )|\n {0,8}\d{1,6}[→\t:-]|[\s,]|\\n|(?<= )#[^\n]{0,100}){1,60}+"
_OWNERS = "db|database|postgres|redis|aws|admin|root|ssh|s?ftp|smtp|vpn|wi-?fi|my|new|with"


def name_of(found: Found) -> str:
    head = found.string[max(0, found.start() - 60) : found.start()]
    rest = head.rstrip(_NAME_CHARACTERS)
    name = head[len(rest) :] + found["name"]
    if rest.endswith("\\") and name[0] in "nrt":
        return name[1:]
    # As in `api.key` and "API key".
    return f"api_{name}" if rest[-4:-1].lower() == "api" and name.lower() == "key" else name


def is_secret_of(name: str, text: str, *, is_certain: bool) -> bool:
    """Return whether a value is a secret, given what its name holds.

    `is_certain` says that the text is no code and no prose, as in quotes or after a shell's `NAME=`.
    """
    holds = classify_name(name)
    if holds is Holds.NOTHING or not values.is_literal(text):
        return False
    if name in ("PWD", "OLDPWD") and text.startswith("/"):
        return False
    if holds is Holds.MAYBE_PASSWORD:
        return values.looks_like_password(text)
    if holds is Holds.MAYBE_KEY:
        is_key = values.is_random(text, 12) and not values.is_identifier(text) and not values.is_code(text)
        return is_key or (name.lower().endswith("auth") and values.is_login(text))
    if " " in text:
        is_label = text[0].isupper() and not re.search(r"\d", text)
        is_phrase = (holds is Holds.PASSWORD or name.isupper()) and not is_label
        return not values.is_sentence(text) and (is_phrase or bool(re.search(r"\d", text)))
    if holds is Holds.PASSWORD:
        if is_certain:
            return not re.fullmatch(r"[~^]?\d+\.\d+\.\d+|\d+[-+][\d-]*char\w*|[a-z]+\|[a-z]+[|:].*", text)
        return values.looks_like_password(text) or (len(text) >= 6 and text.isdecimal())
    is_hyphenated_setting = is_certain and name.isupper() and "-" in text
    if values.is_variable(text) and not is_hyphenated_setting:
        return False
    if values.is_term(text) or values.is_description(text) or re.fullmatch(r"[A-Z]{1,11}", text):
        return False
    if is_certain:
        if len(text) >= 12:
            return True
        return len(text) >= 6 and values.is_opaque(text) and not text.isdecimal()
    return values.is_random(text) or (len(text) >= 10 and values.looks_like_password(text))


def _is_given(found: Found) -> bool:
    name = name_of(found)
    is_parsers = name == "token" and behind(found, r"(?:unexpected|expected|unknown|illegal|near) ", 12)
    is_between_quotes = found["secret"].startswith(" ")  # As in `grep 'password: ' -g '*.yaml'`.
    if is_parsers or is_between_quotes or _is_verb(found, name):
        return False
    return is_secret_of(name, found["secret"], is_certain=True)


def _is_verb(found: Found, name: str) -> bool:
    """Return whether a match is "pass:" as a sentence's verb, as in "all three checks pass:"."""
    if name.lower() != "pass" or ":" not in found[0][:7] or not behind(found, r"[\w`)*] ", 2):
        return False
    is_owned = behind(found, rf"\b(?:user(?:name)?|login)\b[^\n]{{1,50}}|\b(?:{_OWNERS}) ")
    has_subject = behind(found, r"\b(?:\w+s|all|both|now|still|should|must|will|to|they|not) ", 40)
    return not is_owned and bool(has_subject or not values.looks_like_password(found["secret"]))


def _is_directive(found: Found) -> bool:
    text = found["secret"]
    return values.looks_like_password(text) and is_secret_of(name_of(found), text, is_certain=False)


def _is_in_shell(found: Found) -> bool:
    name, text = name_of(found), found["secret"]
    if classify_name(name) is Holds.NOTHING:
        return False
    if name.isupper() and re.fullmatch(r"[a-z]+(?:_[a-z]+){2,}", text) and not ahead(found, r"[,)]"):
        return classify_name(name) is Holds.PASSWORD
    if _is_code(text) or (values.is_variable(text) and not name.isupper()):
        return False
    is_keyword_argument = not name.isupper() and (
        re.search(r"[,)]", text) or ahead(found, ",") or not behind(found, _SHELL_LEAD, 120)
    )
    is_long_word = len(text) >= 6 and text.isalpha()
    if name.isupper() and classify_name(name) is Holds.SECRET and is_long_word:
        return values.is_literal(text) and not values.is_description(text)
    return not is_keyword_argument and is_secret_of(name, text, is_certain=True)


# A flag, a line's start, a query, or a list of settings such as `user=me password=x`.
_SHELL_LEAD = r"(?:(?:^|[\n?&;='\"]|\s-|export |--set |\s-e |=[^\s,]{1,60} )[\w.-]{0,80})"


def _is_code(text: str) -> bool:
    bare = text.rstrip(")]}:")
    if not values.is_value(bare):
        return True
    return (values.is_code(text) or values.is_code(bare)) and not values.looks_like_password(text)


def _locate_bare(found: Found) -> list[Span]:
    name = name_of(found)
    if (holds := classify_name(name)) is Holds.NOTHING or _is_code(text := found["secret"]):
        return []
    if _is_report(found, name) or _is_verb(found, name):
        return []
    text = text.rstrip(".:" + "".join(close for opening, close in ("()", "[]", "{}") if opening not in text))
    is_setting = name.isupper() and "_" in name
    is_lowercase_word = text.isalnum() and text.islower()
    is_plain = values.is_plain_password(text) or (is_setting and is_lowercase_word)
    names_a_password = holds is Holds.PASSWORD and name.lower() != "pwd"
    is_plain_password = names_a_password and is_plain and values.is_literal(text)
    is_word = is_plain_password and _fills_its_line(found)
    is_secret = is_word or is_secret_of(name, text, is_certain=False)
    return [(found.start("secret"), found.start("secret") + len(text))] if is_secret else []


def _is_report(found: Found, name: str) -> bool:
    """Return whether a match is a test's result, or an error that begins with a file's path."""
    if name.lower() == "pass" and ":" in found[0][:6]:
        is_test = re.match(r"(?i:test|example|benchmark|fuzz|check|spec)|\d+\Z", found["secret"])
        return bool(is_test) or (name == "PASS" and not values.is_random(found["secret"], 10))
    return bool(behind(found, "/etc/", 5))


def _fills_its_line(found: Found) -> bool:
    """Return whether an assignment fills its line, as in YAML or an INI file.

    Code that assigns a variable is indented.
    """
    lead = r"(?:[ \t-]{0,40}|user(?:name)?: \S{1,40} )" if ":" in found[0] else ""
    return bool(
        ahead(found, rf"[ \t]{{0,9}}(?:{LINE_END}|\Z|#)")
        and behind(found, rf"(?:^|\n|\\n){lead}(?:\w{{1,12}} )?[\w.*-]{{0,60}}", 100)
    )


def _after(lead: str, locate: Locate) -> Locate:
    return lambda found: locate(found) if behind(found, lead, 130) else []


def _locate_value_before(found: Found) -> list[Span]:
    name = name_of(found)
    if classify_name(name) is Holds.NOTHING or not behind(found, _NAME_KEY, 130):
        return []
    lead = behind(found, rf"[-{{]\s{{0,40}}{_VALUE_KEY}{_IN_PAIR}{_BETWEEN}{QUOTE}?{_NAME_KEY}", 400)
    return [lead.span("secret")] if lead and is_secret_of(name, lead["secret"], is_certain=True) else []


def _locate_secret_data(found: Found) -> list[Span]:
    """Locate the secrets under a Kubernetes Secret's `data`, where any name will do."""
    text, start, end = found.string, found.start(), found.end()
    before = text[max(0, start - 300) : start].rpartition("\n---")[2].rpartition("apiVersion")[2]
    after = text[end : end + 300].partition("\n---")[0].partition("apiVersion")[0]
    if not compiled(r"kind: Secret\b").search(before + after) or not behind(found, r"(?:^|\s)(?:string)?", 7):
        return []
    indent = len(found["indent"])
    entry = rf"(?<=\n) {{{indent}}}[\w.-]{{1,100}}: {value()}"
    return list(
        each(entry, when(lambda one: values.looks_like_password(one) or values.is_random(one)))(found)
    )


def _named(pattern: str, locate: Locate) -> MaskRule:
    return MaskRule("secret", HINTS, NAME + pattern, locate)


RULES = (
    _named(rf"(?:{_SIGN}(?:{_NEXT_LINE})?| ===? )(?:[bur@]|\$(?='))?{LITERAL}", where(_is_given)),
    _named(rf"=(?P<secret>{_IN_SHELL})", where(_is_in_shell)),
    _named(rf"{_SIGN}(?:{_NEXT_LINE}(?=\S{{6,5000}}+(?<!:)(?:\r?\n|\Z)))?(?P<secret>{_BARE})", _locate_bare),
    # Defaults: ${DB_PASSWORD:-...} and env.JWT_SECRET || "...".
    _named(r":[-=](?P<secret>[^\s}]{3,500}+)\}", where(_is_given)),
    _named(rf"{QUOTE}?[\])]? (?:\|\||\?\?|or) {LITERAL}", where(_is_given)),
    # With only a space between: ENV, setenv, `config set` and #define.
    _named(
        rf"[ \t]{{1,20}}(?![=:<>|&-]){value()}",
        _after(
            r"(?:(?:^|\n)(?-i:ENV)|\bsetenv|\bsetx|\bset -[gxU]{1,3}|#define"
            r"|\bconfig(?:ure)?(?: set| --\w{1,9})) [\w./:-]{0,80}",
            where(_is_given),
        ),
    ),
    # A line of a configuration file: `bindpw ...`.
    _named(
        rf"[ \t]{{1,20}}{value(_BARE)};?(?=\r?\n|\Z)",
        _after(r"(?:^|\n)[ \t]{0,20}[\w.-]{0,40}", where(_is_directive)),
    ),
    # Pairs: a name and then its value, as in Kubernetes, in XML's attributes and in Terraform.
    _named(
        rf"{QUOTE}?{_BETWEEN}(?:{QUOTE}?type{QUOTE}?: ?[\"\w]{{1,20}}{_BETWEEN})?{_VALUE_KEY}{_IN_PAIR}",
        _after(_NAME_KEY, where(_is_given)),
    ),
    _named(rf"{QUOTE}?:(?:{_NEXT_LINE}| ?\{{\s{{0,40}}){_VALUE_KEY}{_IN_PAIR}", where(_is_given)),
    _named(rf"{QUOTE}?(?:\s{{0,40}}\}}|{LINE_END}|\Z)", _locate_value_before),
    _named(rf"\" \{{[^}}]{{0,200}}?\bdefault\s{{0,20}}= {LITERAL}", where(_is_given)),
    _named(
        r"(?:\"|</key>\s{0,40}<string|(?: [\w:]{1,30}=\"[^\"\n]{0,200}\"){0,3})>(?:<!\[CDATA\[)?"
        r"(?P<secret>[^<\n]{3,500}?)(?:\]\]>)?</",
        _after(r"(?:<|<key>|(?:name|key)=\")[\w.:-]{0,80}", where(_is_given)),
    ),
    MaskRule(
        "secret",
        "data:\n",
        r"data:(?=\n(?P<indent> {1,12}))(?P<part>(?:\n(?P=indent)[^\n]{1,5000}+){1,100}+)",
        _locate_secret_data,
    ),
    MaskRule(
        "secret",
        "dockerconfigjson|secret_access_key",
        r"\w{16,21}\"?:? \"?(?P<secret>[\w/+=]{30,})",
        when(values.is_random),
    ),
)
