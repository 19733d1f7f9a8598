"""Whether an edit adds text that goes against a record."""

import re

_PROSE = {"md", "mdx", "markdown", "mdc", "rst", "txt", "adoc"}
# No string starts at an escaped quote. Trying each would take quadratic time on a line that is full of them.
_STRING = r"""(?<!\\)(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
_MARKUP = r"<!--.*?(?:-->|\Z)"
_HASH, _SLASHES, _BLOCK = r"(?<!\S)#[^\n]*", r"(?<![:\\])//[^\n]*", r"(?<![\w*./])/\*.*?(?:\*/|\Z)"
# The forms of comment, by the endings or the names of the files that have them.
_COMMENTS = {
    rf"{_HASH}|^[ \t]*(?:\"{{3}}.*?\"{{3}})": "py pyi",
    _HASH: "rb sh bash zsh fish pl r ex exs yml yaml toml cfg ini conf env mk cmake nix ps1 graphql jl "
    "dockerfile makefile gemfile gitignore",
    rf"{_SLASHES}|{_BLOCK}": "c h cc cpp hpp cs go mod java kt kts scala groovy gradle swift m rs dart js jsx mjs cjs "
    "ts tsx mts cts jsonc proto zig scss less sol",
    rf"{_HASH}|{_SLASHES}|{_BLOCK}": "php tf hcl tfvars",
    rf"{_SLASHES}|{_BLOCK}|{_MARKUP}": "vue svelte astro",
    rf"--[^\n]*|{_BLOCK}": "sql lua hs elm",
    _BLOCK: "css",
    rf"{_MARKUP}|\{{#[^\n]{{0,200}}?#\}}": "html htm xml svg",
}
_COMMENT_START = ("//", "/*", "#", "-- ", "<!--")
_SCRIPTS = {"sh", "bash", "zsh", "mk", "makefile", "justfile", "dockerfile", "containerfile"}
_BUILD_FILE = r"(?:^|/)Dockerfile\.|(?:\.github/workflows/[^/]+|\.gitlab-ci)\.ya?ml$"


def is_prose(path: str) -> bool:
    return _find_kind(path) in _PROSE


def adds_text(cue: str, path: str, old: str, new: str) -> bool:
    """Whether an edit leaves more of the cue's text than there was. Comments count only for a cue that is one."""
    if cue not in f"{new}\n":
        return False
    if not cue.lstrip().startswith(_COMMENT_START) and not is_directive(cue):
        old, new = strip_comments(old, path), strip_comments(new, path)
    return _count(cue, new) > _count(cue, old)


def _count(cue: str, text: str) -> int:
    """How often a text holds a cue. An import names a whole module, and not the start of one."""
    if re.fullmatch(r"(?:import|from) [\w.]*\w", cue):
        return len(re.findall(rf"{re.escape(cue)}\b", text))
    return f"{text}\n".count(cue)


def is_directive(cue: str) -> bool:
    """Whether a cue is an order to a tool, which is always written in a comment."""
    return bool(re.search(r"@ts-|eslint-|biome-ignore|noqa|nolint|nosec|type: *ignore|pylint:|pragma:", cue))


def strip_comments(text: str, path: str) -> str:
    kind = _find_kind(path)
    comment = next((form for form, kinds in _COMMENTS.items() if kind in kinds.split()), None)
    if comment is None:
        return text
    return re.sub(rf"{comment}|(?P<string>{_STRING})", r"\g<string>", text, flags=re.DOTALL | re.MULTILINE)


def find_script(text: str, path: str) -> str:
    """The commands in a file's text: all of a script or a build file, and the fenced blocks of prose."""
    if _find_kind(path) in _SCRIPTS or re.search(_BUILD_FILE, path):
        return strip_lead(text)
    blocks = re.findall(r"^```(?:bash|sh|shell|zsh|console)?\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return strip_lead("\n".join(blocks)) if is_prose(path) else ""


def strip_lead(text: str) -> str:
    """Lines of commands without what their file puts before one, such as a prompt, `RUN` or `run:`."""
    return re.sub(r"(?m)^(?:\$ |RUN |\t[@-]|[ \t]*(?:- +(?:run: )?|run: ))", "", text)


def _find_kind(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[2].lower()
