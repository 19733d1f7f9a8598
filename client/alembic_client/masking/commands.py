"""Secrets in shell commands: in a program's flags and arguments, or fed to its input."""

import re

from alembic_client.masking import values
from alembic_client.masking.assignments import NAME, is_secret_of, name_of
from alembic_client.masking.names import HINTS, Holds, classify_name
from alembic_client.masking.rule import START, Found, Locate, MaskRule, ahead, behind, value, when, where

_GAP = r"(?:[ \t]|\\\r?\n){1,40}+"
_WORD = r"(?:[^\s\"'|;&`]|&(?=\w)|\"[^\"\n]{0,300}+\"|'[^'\n]{0,300}+'){1,300}+"
_WORDS = rf"(?:{_GAP}{_WORD}){{0,24}}?{_GAP}"
_OPTIONS = rf"(?:{_GAP}-[\w-]{{1,20}}+){{0,4}}{_GAP}"
_BARE = r"(?![-<>|&])(?:(?!\\[n\"]|[;)](?:\s|\Z))[^\s\"'`]){1,5000}+"
_VALUE = value(_BARE)
_LOGIN = (
    r"\\?(?P<quote>[\"'])?[\w.@\\-]{0,100}+[:%,](?P<secret>(?:(?!\\\")[^\s\"'`]|(?(quote) |(?!))){3,200}+)"
)
# Programs that take a secret on their input.
_READS_SECRET = (
    r"(?:-(?:password|passphrase|token)-(?:stdin|fd)|--with-token|sudo (?:-\w )?(?-i:-k?S)\b|\bchpasswd\b"
    r"|(?:(?<=\|)|(?<=\| )|(?<=sudo ))passwd\b|\bsecrets? (?:put|set|create|versions)\b|\bkinit\b|\bcryptsetup\b)"
)
_ECHO = rf"{START}(?:echo|printf){_OPTIONS}(?:[\"']?%s(?:\\n)?[\"']? )?{_VALUE}[ \t]{{0,3}}"


def _is_argument(text: str) -> bool:
    """Return whether an argument may be a secret, unlike the ports of `docker run -p 80:80`."""
    return values.is_literal(text) and not re.fullmatch(r"[\d.]+:[\d:]+(?:/\w+)?", text)


def _after(programs: str, rest: str, locate: Locate | None = None) -> MaskRule:
    """Build a rule for `rest` where it follows one of the programs' names."""
    pattern = rf"{START}(?:{programs})(?:\.exe)?{rest}"
    return MaskRule("password", programs, pattern, locate or when(_is_argument))


def _flag(programs: str, flags: str) -> MaskRule:
    return _after(programs, rf"{_WORDS}(?-i:{flags})(?:=|{_GAP})?{_VALUE}")


def _is_flag_with_secret(found: Found) -> bool:
    name, text = name_of(found), found["secret"]
    if not name.startswith("-") or (holds := classify_name(name)) is Holds.NOTHING:
        return False
    if re.match(r"id=|pass:|env:|file:|[A-Z_]+\]?\Z", text) or re.search(
        r"-(?:no|ask|with|show|print)-", name
    ):
        return False
    # After `--password`, a plain word may be prose or help: "the --password flag", "--password string  The ...".
    is_last = found["quote"] or ahead(found, r"[ \t]?(?:\Z|[\n|;&\\]|-)") or values.is_opaque(text)
    is_prose = holds is not Holds.PASSWORD or text in ("flag", "option", "argument") or not is_last
    return is_secret_of(name, text, is_certain=not is_prose)


def _is_stored_literal(found: Found) -> bool:
    text = found["secret"]
    if re.search(r"user|host|port|name|url|region|mode|email|database|^db$", found["name"], re.IGNORECASE):
        return False
    is_secret = values.looks_like_password(text) or values.is_random(text)
    return is_secret and bool(behind(found, r"create secret\b(?:[^\n]|\\\n){0,600}", 620))


def _is_worth_encoding(text: str) -> bool:
    decoded = values.decode_base64(text)
    return any(
        values.looks_like_password(one) or values.is_random(one) or re.fullmatch(r"[\w.@-]+:[^\s/]{4,}", one)
        for one in [decoded or text.removesuffix("\\n")]
        if values.is_literal(one) and not one.endswith(":password")
    )


def _is_fed(text: str) -> bool:
    return values.is_literal(text) and not values.is_sentence(text)


def _is_fed_inline(found: Found) -> bool:
    if behind(found, rf"{_READS_SECRET}[^\n|;]{{0,100}}", 120):
        return _is_fed(found["secret"])
    return bool(behind(found, r"base64(?: -[\w-]{1,9})? ")) and _is_worth_encoding(found["secret"])


RULES = (
    _after("curl", rf"{_WORDS}(?-i:-[a-zA-Z]{{0,4}}[uU]|--user|--proxy-user)[ =]?{_LOGIN}"),
    _after(
        "curl",
        rf"{_WORDS}(?:-u|--user)[ =]?[\"']?(?P<secret>[\w-]{{16,200}}+):(?:x?[\"'\s]|\Z)",
        when(values.is_random),
    ),
    _after("http |https |xh ", rf"(?:{_WORD}{_GAP}){{0,8}}?(?:-a|--auth)[ =]{_LOGIN}"),
    _after("smbclient|rpcclient|lftp", rf"{_WORDS}-u ?{_LOGIN}"),
    _after("net use", rf"{_WORDS}/user:\S{{1,100}}+ (?!/){_VALUE}"),
    _after(
        "mysql|mariadb",
        rf"(?:-?(?:dump|admin|sh|import|check|pump|show|binlog))?{_WORDS}(?-i:-p)(?!rint|rune|ath\b){_VALUE}",
    ),
    _after("7z|unrar", rf"a?{_WORDS}(?-i:-p){_VALUE}"),
    _after("mysqladmin", rf"{_WORDS}password {_VALUE}"),
    _after("sshpass", rf"{_OPTIONS}(?-i:-p)(?:{_GAP})?{_VALUE}"),
    _flag(
        "docker login|podman login|buildah login|skopeo login|nerdctl login|oras login|registry login|az login|oc login"
        "|cf login|mongosh|mongodump|mongorestore|mongoexport|mongoimport|mongo|cqlsh|cypher-shell|twine upload"
        "|useradd|usermod",
        r"-p(?![a-z]{2,5}\b)",
    ),
    _flag("sqlcmd|bcp|mosquitto_pub|mosquitto_sub|ipmitool|unzip|zip", "-P"),
    _flag("redis-cli|valkey-cli", r"-a(?= )|(?i:auth)(?= )"),
    _flag("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami", "-w"),
    _flag("ssh-keygen", "-[NP]"),
    _flag("openssl enc|openssl aes", r"-[kK](?= )"),
    _flag("secret set|secrets set|put-parameter", r"--body|--value|-b(?= )"),
    _after("openssl", rf"{_WORDS}[\"']?pass:(?P<secret>{_BARE})"),
    _after(
        "htpasswd", rf" -\w{{0,4}}b\w{{0,4}}(?:{_GAP}{_WORD}){{1,2}}{_GAP}{_VALUE}(?= ?(?:\Z|[\n|;&>)`]))"
    ),
    _after("net user", rf" {_WORD} (?![/*]){_VALUE}"),
    _after("alias set|config host add", rf" {_WORD} http{_WORD} {_WORD} {_VALUE}"),
    _after(
        "auth ", rf"(?<=(?-i:AUTH ))(?:[a-z]{{1,30}} )?{_VALUE}(?=\r?\n|\Z)", when(values.looks_like_password)
    ),
    _after("dsonar.login|sonar.login", rf"={_VALUE}", when(values.is_random)),
    _after("add_user|change_password", rf" {_WORD} {_VALUE}", when(values.is_opaque)),
    _after("vault login|operator unseal|add-authtoken|wandb login", rf" {_VALUE}", when(values.is_random)),
    _after("convertto-securestring", rf"(?: -String| -AsPlainText| -Force){{0,3}} {_VALUE}"),
    _after("requirepass|masterauth", rf" {_VALUE}(?= ?(?:\Z|[\n\"'`-]))"),
    MaskRule("secret", HINTS, rf"{NAME}{_GAP}{_VALUE}", where(_is_flag_with_secret)),
    MaskRule(
        "secret",
        "--from-literal",
        rf"--from-literal[= ][\"']?(?P<name>[\w.-]{{1,100}})={_VALUE}",
        where(_is_stored_literal),
    ),
    MaskRule("secret", "echo|printf", rf"{_ECHO}\|[^\n|;]{{0,200}}?{_READS_SECRET}", when(_is_fed)),
    MaskRule("secret", "echo|printf", rf"{_ECHO}\| ?(?:openssl )?base64\b", when(_is_worth_encoding)),
    MaskRule(
        "secret",
        "echo|printf",
        rf"{_ECHO}(?:>|\| ?(?:sudo )?tee) ?[^\s>]{{0,100}}?"
        r"(?:pass(?:word)?|pwd?|secret|token|key)(?:\.txt|file)?(?![\w.-])",
        when(lambda text: "=" not in text.rstrip("=") and values.looks_like_password(text)),
    ),
    MaskRule(
        "secret",
        "<<",
        rf"<<(?:< ?|-? ?[\"']?\w{{1,20}}[\"']?\n(?=\S{{1,5000}}+\n\s{{0,9}}\w{{1,20}}(?:\n|\Z))){_VALUE}",
        where(_is_fed_inline),
    ),
)
