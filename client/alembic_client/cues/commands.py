"""Splitting a shell's command line into simple commands, and matching those with cues."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

MAX_CHARACTERS = 100_000
_MAX_DEPTH, _MAX_WRAPPERS = 3, 10
# A word is made of bare characters, escapes and quoted parts. `shlex` can't tell a quoted `;` from a bare one.
_TOKEN = re.compile(
    r"""(?P<comment>(?<![^\s;&|(])\#[^\n]*)
    |(?P<document><<-?[ \t]*(?:'[^'\n]*'|"[^"\n]*"|\\?[\w.-]+))
    |(?P<redirect>\d*(?:<<<|&>>?|[<>]&|>>|>\||[<>](?!\()))
    |(?P<break>\$\(|[<>]\(|[;&|()`\n])
    |(?P<word>(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$(?!\()|[^\s;&|()<>`'"\\$])+)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r"""\\([^\w])|'([^']*)'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "}"}
# Programs that run the rest of their line, each with those of its options that take a value.
_WRAPPERS = {
    "command": (),
    "env": ("-u", "-C"),
    "exec": (),
    "nice": ("-n",),
    "nohup": (),
    "sudo": ("-u", "-g"),
    "time": (),
    "timeout": ("-k", "-s"),
    "xargs": ("-I", "-n", "-P"),
}
_JOINING_FLAGS = {"git", "rm"}
_SHELLS = {"bash", "dash", "sh", "zsh"}


def split_commands(line: str, depth: int = 0) -> list[list[str]]:
    """The simple commands that a line runs, each as its words. Here-documents and comments are left out.

    A command behind a wrapper or a variable also comes with those, so that a cue can name them.
    """
    commands = []
    for whole in _read_commands(line[:MAX_CHARACTERS].replace("\r\n", "\n").replace("\\\n", " ")):
        if words := _unwrap(whole):
            starts = range(min(len(whole) - len(words), _MAX_WRAPPERS))
            commands += [whole[start:] for start in starts if is_prefix(whole[start])]
            commands.append(words)
            if depth < _MAX_DEPTH and (script := _find_script(words)):
                commands += split_commands(script, depth + 1)
    return commands


def name_program(word: str) -> str:
    """The program that a command's first word runs, without its folder or its Windows ending."""
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def list_program_names(word: str) -> set[str]:
    """The names by which a cue can call a command's program. `python3.12` is also `python3` and `python`."""
    name = name_program(word)
    versioned = re.fullmatch(r"((python|pip)3)(?:\.\d+)?", name)
    return {name, *versioned.groups()} if versioned else {name}


def is_prefix(word: str) -> bool:
    """Whether a word sets a variable for the rest of its command, or is a program that runs the rest."""
    return name_program(word) in _WRAPPERS or bool(_ASSIGNMENT.match(word))


def matches_line(cue: str, commands: Sequence[Sequence[str]]) -> bool:
    """Whether a line's simple commands hold the cue's, in order. Most cues have one, and `curl * | sh` has two."""
    parts: list[list[str]] = [[]]
    for word in re.findall(r"""(?:'[^']*'|"[^"]*"|[^\s|;])+|[|;]+""", cue):
        if word in ("|", "||", "&&", ";"):
            parts.append([])
        else:
            parts[-1].append(_unquote(word))
    rest = iter(commands)
    wanted = [part for part in parts if part]
    return bool(wanted) and all(any(_matches_command(part, words) for words in rest) for part in wanted)


def _matches_command(patterns: Sequence[str], words: Sequence[str]) -> bool:
    """Whether a simple command starts with the first pattern, and holds the others in order."""
    first, *others = patterns
    if not any(_matches_word(first, name) for name in (words[0], *list_program_names(words[0]))):
        return False
    if "--help" in words and "--help" not in patterns:
        return False
    rest = iter(_spell_out(words, patterns))
    return all(any(_matches_word(pattern, word) for word in rest) for pattern in others)


def _spell_out(words: Sequence[str], patterns: Sequence[str]) -> Iterator[str]:
    """A command's arguments, each followed by any other spelling of it that the cue has, such as `-f` for `-fu`."""
    joins_flags = name_program(words[0]) in _JOINING_FLAGS
    for word in words[1:]:
        yield word
        if word.endswith("/") and word[:-1] in patterns:
            yield word[:-1]
        elif joins_flags and re.fullmatch(r"-[a-zA-Z]{2,4}", word):
            yield from (one for one in patterns if re.fullmatch(rf"-[{word[1:]}]", one))


def _matches_word(pattern: str, word: str) -> bool:
    """Quoted text with spaces, such as a commit's message, is data unless the cue quotes text too."""
    if word.split() != [word] and " " not in pattern:
        return False
    if "*" not in pattern and "?" not in pattern:
        return pattern == word
    if word.endswith("@none"):  # This is how Go removes a package.
        return False
    return fnmatchcase(word, pattern.replace("[", "[[]"))


def _read_commands(line: str) -> Iterator[list[str]]:
    words: list[str] = []
    endings: list[str] = []
    position, is_redirected = 0, False
    while token := _TOKEN.search(line, position):
        position = token.end()
        if token.lastgroup == "word" and not is_redirected:
            words.append(_unquote(token[0]))
        elif token.lastgroup == "document":
            endings.append(token[0].lstrip("<-").strip(" \t'\"\\"))
        elif token.lastgroup == "break":
            yield words
            words = []
            while token[0] == "\n" and endings:
                position = _skip_document(line, position, endings.pop(0))
        is_redirected = token.lastgroup == "redirect"
    yield words


def _skip_document(line: str, position: int, ending: str) -> int:
    last = re.compile(rf"^[ \t]*{re.escape(ending)}$", re.MULTILINE).search(line, position)
    return last.end() if last else len(line)


def _unquote(word: str) -> str:
    return _QUOTING.sub(lambda part: part[1] or part[2] or part[3] or "", word)


def _unwrap(words: list[str]) -> list[str]:
    """The command that really runs, after any variables, keywords and wrappers such as `sudo`."""
    start, valued = 0, None
    while start < len(words):
        word = words[start]
        if word == "command" and words[start + 1 : start + 2] in (["-v"], ["-V"]):
            return []  # It only looks the program up.
        if name_program(word) in _WRAPPERS:
            valued = _WRAPPERS[name_program(word)]
        elif valued is not None and (word.startswith("-") or word[:1].isdigit()):
            start += word in valued
        elif not (word in _KEYWORDS or _ASSIGNMENT.match(word)):
            break
        start += 1
    return words[start:]


def _find_script(words: Sequence[str]) -> str:
    """The text that a command such as `bash -c` or `eval` runs."""
    if words[0] == "eval":
        return " ".join(words[1:])
    if name_program(words[0]) in _SHELLS:
        for option, script in pairwise(words):
            if re.fullmatch(r"-[a-z]*c", option):
                return script
    return ""
