"""Which files are documents, and of what kind."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from alembic_client.documents import kinds
from alembic_client.documents.adrs import looks_like_adr
from alembic_client.documents.comments import looks_like_comments
from alembic_client.documents.globs import read_globs
from alembic_client.documents.kinds import DocumentFormat
from alembic_client.documents.markup import split_front
from alembic_client.errors import AlembicError, Invalid
from alembic_client.files.decoding import decode, find_encoding
from alembic_client.files.inputs import File, zip_members

MAX_BYTES, MAX_COMMENT_BYTES = 2**20, 64 * 2**20
SUFFIXES = (".md", ".mdc", ".markdown", ".mdx", ".rst", ".adoc", ".txt")
_OTHERS_CODE = (".git", "node_modules", "site-packages", "vendor", "third_party", ".venv", "testdata")
_BY_PATH = {
    kinds.AGENT_MEMORY: r"(projects/[^/]+/memory|\.codex/memories|\.claude/agent-memory[^/]*)/.+\.md",
    kinds.INSTRUCTIONS: r"(claude(\.local)?|agents(\.override)?|gemini|copilot-instructions)\.md|\.cursorrules",
    kinds.RULE: r"\.(claude|cursor)/rules/.+\.md|[^/]+\.(mdc|instructions\.md)",
    kinds.ADR: r"(adrs?|decisions|(architecture[-_])?decision[-_]records|architecture[-_]decisions)/([^/]+/)?"
    r"[^/]+\.(md|markdown|mdx|rst|adoc)|adr[-_]?\d[^/]*\.md",
}
_NO_ADR = re.compile(r"(readme|_?index|toc|(.*[-_])?template([-_].*)?)\.\w+")


def is_closed(folder: str) -> bool:
    return folder in _OTHERS_CODE


def is_personal(file: File) -> bool:
    """Say whether a file that was found in a folder is one that people keep out of their repository."""
    return any(part.lower() in ("claude.local.md", "agent-memory-local") for part in file.parts[1:])


def are_documents(files: list[File]) -> bool:
    """Say whether each file was named by itself, and has a name that only an agent's instructions have."""
    named = (kinds.INSTRUCTIONS, kinds.RULE)
    return bool(files) and all(len(file.parts) == 1 and _classify_by_path(file) in named for file in files)


def find_documents(given: Iterable[File]) -> list[tuple[File, DocumentFormat | AlembicError | OSError]]:
    """Return each document with its kind, or with what keeps it from being read."""
    files = [file for file in _unpack(given) if not (file.is_litter or any(map(is_closed, file.parts[1:-1])))]
    indexed = {
        _path_of(file).parent for file in files if file.name == "MEMORY.md" and _may_be_in_memory(file)
    }
    found: list[tuple[File, DocumentFormat | AlembicError | OSError]] = []
    for file in {(file.location or id(file)): file for file in files}.values():
        is_memory = file.suffix == ".md" and _path_of(file).parent in indexed
        try:
            if kind := kinds.AGENT_MEMORY if is_memory else _classify(file):
                found.append((file, kind))
        except (AlembicError, OSError) as error:
            if len(file.parts) == 1:
                found.append((file, error))
    if not found:
        raise Invalid(
            "No document was found there: no CLAUDE.md, AGENTS.md, rule file, ADR, agent's memory or comments of "
            "a pull request. Check the path. Any other document is read only if you name its file."
        )
    return found


def _unpack(files: Iterable[File]) -> Iterator[File]:
    for file in files:
        if file.suffix != ".zip" or len(file.parts) > 1:
            yield file
            continue
        members = [one for one in zip_members(file) if not one.is_litter]
        tops = {one.parts[1] if one.parts[2:] else "." for one in members}
        is_wrapped = len(tops) == 1 and not min(tops).startswith(".")  # That folder is the repository.
        yield from (replace(one, parts=one.parts[is_wrapped:]) for one in members)


def _path_of(file: File) -> PurePosixPath:
    if file.location:
        return PurePosixPath(Path(os.path.abspath(file.location)).as_posix())  # noqa: PTH100 (keeps a link's name)
    return PurePosixPath(*file.parts)


def _may_be_in_memory(file: File) -> bool:
    return _path_of(file).parent.name.lower() in ("", "memory", "memories")


def _classify_by_path(file: File) -> DocumentFormat | None:
    path = str(_path_of(file)).lower()
    kind = next((one for one, ending in _BY_PATH.items() if re.search(rf"(^|/)({ending})$", path)), None)
    return None if kind == kinds.ADR and _NO_ADR.fullmatch(file.name.lower()) else kind


def _classify(file: File) -> DocumentFormat | None:
    if kind := _classify_by_path(file):
        return kind
    was_named = len(file.parts) == 1
    if file.suffix in (".json", ".jsonl"):
        return kinds.PULL_REQUEST if was_named or looks_like_comments(_read_opening(file)) else None
    if file.suffix not in SUFFIXES:
        if was_named:
            raise Invalid(f"It is no document. Give a file that ends in {', '.join(SUFFIXES)} or .json.")
        return None
    may_be_adr = (was_named or file.name[:1].isdigit()) and not _NO_ADR.fullmatch(file.name.lower())
    text = decode(file.read(MAX_BYTES)) if may_be_adr or was_named else ""
    if may_be_adr and looks_like_adr(text):
        return kinds.ADR
    if not was_named:
        return None
    return kinds.RULE if read_globs(split_front(text)[0], "") else kinds.OTHER


def _read_opening(file: File) -> str:
    with file.open() as stream:
        opening = stream.read(2**16)
    return opening.decode(find_encoding(opening), "ignore")
