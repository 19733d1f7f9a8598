"""Reading a unified diff, and asking git for one."""

import codecs
import os
import re
from pathlib import Path
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from alembic_client.cues.moments import MAX_FILE_BYTES, Edit
from alembic_client.errors import Conflict, Invalid
from alembic_client.files.decoding import find_encoding
from alembic_client.git import Git
from alembic_client.text import quoted, shorten

# Git's own headers are ambiguous where a path has a space, and the `+++` line says all that is needed.
_GIT_HEADER = re.compile(r"^(?:diff --git |(?:new|deleted) file mode |GIT binary patch$).*\n?", re.MULTILINE)
_DIFF = (
    "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all", "--find-renames",
    "--src-prefix=a/", "--dst-prefix=b/",
    "--unified=1000000",  # Only the whole file shows what is inside a comment.
)  # fmt: skip


class Change(NamedTuple):
    """What a diff shows of one file."""

    edit: Edit
    added: dict[int, int]
    """For each added line, by its index in `edit.new`, its number in the new file."""


def read_diff(data: bytes) -> list[Change]:
    """Return the changes of a diff that add lines. Its files may be in any encoding, so no byte is refused."""
    text = data.decode(find_encoding(data), "replace").removeprefix("\ufeff")
    # Where lines end in LF, a lone CR is part of a file's line.
    text = re.sub(r"\r+\n", "\n", text) if "\n" in text else text.replace("\r", "\n")
    if re.search(r"^@@@ ", text, re.MULTILINE):
        raise Invalid("This is the combined diff of a merge. Give a diff against one parent.")
    plain, headers = _GIT_HEADER.subn("", text)
    try:
        files = PatchSet(plain)
    except UnidiffParseError as error:
        raise Invalid(f"The diff is damaged ({shorten(str(error), 100)}). Make it again.") from None
    if text.strip() and not files and not headers:
        raise Invalid("This is no unified diff. Make one with `git diff --no-color` or `diff -u`.")
    return [_read_change(file) for file in files if file.added]


def _read_change(file: PatchedFile) -> Change:
    lines = [line for hunk in file for line in hunk]
    old = [line.value.removesuffix("\n") for line in lines if line.source_line_no]
    new = [line for line in lines if line.target_line_no]
    added = {index: line.target_line_no or 0 for index, line in enumerate(new) if line.is_added}
    text = "\n".join(line.value.removesuffix("\n") for line in new)
    return Change(Edit(_read_path(file), "\n".join(old), text), added)


def _read_path(file: PatchedFile) -> str:
    """Return a file's new path. A first folder that the old path has too is real, and no prefix of git's."""
    old, new = _unquote(file.source_file.rstrip()), _unquote(file.target_file.rstrip())
    if re.match(r"[biw2]/", new) and old[:2] != new[:2]:
        return new[2:]
    return new.removeprefix("./")


def _unquote(path: str) -> str:
    """Return a path that git may have written as a C string, with its bytes in octal."""
    if not (path.startswith('"') and path.endswith('"')):
        return path
    unescaped = codecs.decode(path[1:-1].encode(), "unicode_escape", "replace")
    return unescaped.encode("latin-1", "replace").decode(errors="replace")


def list_changes(top: str, base: str | None) -> list[Change]:
    """Return a repository's changes since it left `base`, or else what is staged, or else its working tree's."""
    git = Git(top)
    if base is not None:
        try:
            start = git.run("merge-base", "--end-of-options", base, "HEAD").decode().strip()
        except Conflict:
            raise Conflict(
                f"Git finds no commit that {quoted(base)} and HEAD share. Check the name, and in a shallow "
                "clone fetch the history of both."
            ) from None
        return read_diff(git.run(*_DIFF, start, "--"))
    if staged := git.run(*_DIFF, "--cached"):
        return read_diff(staged)
    untracked = git.run("ls-files", "--others", "--exclude-standard", "-z").split(b"\0")
    new = (_read_new_file(top, name) for name in untracked if name)
    return [*read_diff(git.run(*_DIFF)), *filter(None, new)]


def _read_new_file(top: str, name: bytes) -> Change | None:
    file = Path(top, os.fsdecode(name))
    if file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
        return None
    text = file.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if "\0" in text:
        return None
    added = {index: index + 1 for index in range(text.count("\n") + 1)}
    return Change(Edit(name.decode(errors="replace"), "", text), added)
