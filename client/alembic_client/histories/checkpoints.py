"""The sessions that Entire keeps in a git repository, where each commit's checkpoint has a copy of its session."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path
from subprocess import Popen
from typing import IO, NamedTuple

import xxhash
from more_itertools import map_reduce

from alembic_client.errors import AlembicError, Conflict
from alembic_client.files.inputs import Checkpoint, File
from alembic_client.files.jsonl import parse_json
from alembic_client.git import Git
from alembic_client.histories.history import Entry, as_id, as_object
from alembic_client.text import clean, counted

MAX_COMMITS = 200
_MAX_METADATA, _OPENING_BYTES = 2**22, 4096
_SIZE = attrgetter("size")
_OWN_REFS = "refs/entire/checkpoints/*"
_REFS = re.compile(
    r"refs/(?:(?:heads|remotes/[^/]+)/entire/checkpoints(?:/v\d+)?|entire/checkpoints/(?P<own>\w\w/\w+))"
)
# A transcript of over 50 MB goes on in full.jsonl.001 and so on.
_TRANSCRIPT = re.compile(r"full\.jsonl(?:\.\d{3})?")
_BESIDE = re.compile(r"metadata\.json|transcript\.jsonl|tasks")
_DATED = re.compile(r"^\d{4}-\d\d-\d\d-(?=[0-9a-f]{8}-)")
_NAMING = re.compile(r"^[ *]*(Entire-)?Checkpoint: (\w+)", re.MULTILINE)
_NOBODY = re.compile(r"Unknown|Entire(?: CLI| Migration)?|.*\[bot\]|")


class _Copy(NamedTuple):
    folder: tuple[str, ...]
    metadata: Entry
    chunks: list[File]

    @property
    def size(self) -> int:
        return sum(chunk.size for chunk in self.chunks)


class _Commit(NamedTuple):
    hash: str
    author: str
    is_code: bool


def keep_longest(files: list[File], known: Mapping[str, str]) -> list[File]:
    """Leave the longest copies of each checkpoint's session. `known` has the digests of some blobs' openings."""
    sessions = map_reduce(
        _replace_unpacked(files), lambda file: file.checkpoint and file.checkpoint._replace(branch="")
    )
    return [file for told, same in sessions.items() for file in (_choose(same, known) if told else same)]


def _replace_unpacked(files: list[File]) -> list[File]:
    """Of unpacked checkpoints, leave a file for each copy, and nothing that lay beside them."""
    sessions = _find_copies(file for file in files if not file.checkpoint)
    folders = {copy.folder for copies in sessions.values() for copy in copies}
    tops = {folder[:-1] if folder[-1].isdigit() and len(folder[-1]) < 4 else folder for folder in folders}

    def is_theirs(file: File) -> bool:
        return any(file.parts[:depth] in tops for depth in range(3, len(file.parts))) or (
            file.parts[:-1] in folders
            and bool(_TRANSCRIPT.fullmatch(file.name) or _BESIDE.fullmatch(file.name))
        )

    joined = [
        file for ident, copies in sessions.items() for file in _list_copies(ident, copies, Checkpoint())
    ]
    return [file for file in files if not is_theirs(file)] + joined if sessions else files


def _find_copies(files: Iterable[File]) -> dict[str, list[_Copy]]:
    """Return each session's copies, the oldest first."""
    wanted = (one for one in files if one.name == "metadata.json" or _TRANSCRIPT.fullmatch(one.name))
    sessions = defaultdict(list)
    for folder, held in map_reduce(
        wanted, lambda file: (file.path.removesuffix(file.name), file.parts[:-1])
    ).items():
        *chunks, last = sorted(held, key=lambda file: file.name)
        with suppress(AlembicError, OSError):
            metadata = as_object(parse_json(last.read(_MAX_METADATA))) if last.name == "metadata.json" else {}
            if folder[1] and "checkpoint_id" in metadata and (ident := as_id(metadata.get("session_id"))):
                is_whole = not any(chunk.skipped for chunk in chunks)
                sessions[_DATED.sub("", ident)].append(_Copy(folder[1], metadata, chunks if is_whole else []))
    return {
        ident: sorted(copies, key=lambda copy: as_id(copy.metadata.get("created_at")))
        for ident, copies in sessions.items()
    }


def _list_copies(ident: str, copies: list[_Copy], facts: Checkpoint) -> Iterator[File]:
    """Yield each copy of a session as one file, the newest first."""
    for copy in reversed(copies):
        if copy.chunks:
            file, *rest = copy.chunks
            if rest:
                file = replace(file, size=copy.size, open=partial(_open_chunks, copy.chunks), touched=0)
            told = facts._replace(session=ident, branch=as_id(copy.metadata.get("branch")))
            blobs = " ".join(chunk.identity for chunk in copy.chunks)
            yield replace(file, checkpoint=told, identity=file.identity and f"{blobs} {told}")


def _choose(copies: list[File], known: Mapping[str, str]) -> Iterator[File]:
    """Yield the longest of the copies that begin alike. Early releases kept only what was new since the last."""
    if len(copies) == 1:
        yield from copies
        return
    told = copies[0].checkpoint
    if not (told and told.repository):
        yield from (max(alike, key=_SIZE) for alike in map_reduce(copies, _read_opening).values())
        return
    unread = [blob for blob in dict.fromkeys(map(_first_blob, copies)) if blob not in known]
    read = dict(_digest_openings(told.repository, unread)) if unread else {}
    for digest, alike in map_reduce(
        copies, lambda copy: read.get(_first_blob(copy)) or known[_first_blob(copy)]
    ).items():
        yield replace(max(alike, key=_SIZE), openings=tuple((_first_blob(copy), digest) for copy in alike))


def _first_blob(copy: File) -> str:
    return copy.identity.partition(" ")[0]


def _digest_openings(repository: str, blobs: list[str]) -> Iterator[tuple[str, str]]:
    """Ask one process for all the blobs, since git makes each copy from another, and keeps those that it has made."""
    with Git(repository).start("cat-file", "--batch") as contents:
        for blob in blobs:
            size, output = _ask(contents, blob)
            yield blob, xxhash.xxh3_64_hexdigest(output.read(size + 1)[: min(size, _OPENING_BYTES)])


def _read_opening(copy: File) -> object:
    try:
        with copy.open() as stream:
            return stream.read(_OPENING_BYTES)
    except (AlembicError, OSError):  # Reported when the file is read.
        return copy.path


def _open_chunks(chunks: list[File]) -> IO[bytes]:
    return io.BytesIO(b"\n".join(chunk.read(chunk.size) for chunk in chunks))


def is_repository(folder: Path) -> bool:
    """Say whether this is a clone's top folder, or a bare repository."""
    return (folder / ".git").exists() or all((folder / name).exists() for name in ("HEAD", "objects", "refs"))


def list_checkpoints(folder: Path) -> list[File]:
    """Return each copy of each session in a repository's checkpoints, without unpacking any."""
    git = Git(str(folder))
    listed = os.fsdecode(git.run("for-each-ref", "--format=%(refname)")).split()
    refs = {found[0]: found["own"] for found in map(_REFS.fullmatch, listed) if found}
    if not refs:
        return []
    files = list(_list_files(git, folder, refs))
    sessions, commits = _find_copies(files), _read_log(git)
    remotes = git.run("remote").split()
    remote = (
        git.run("remote", "get-url", "--", "origin" if b"origin" in remotes else os.fsdecode(remotes[0]))
        if remotes
        else b""
    )
    found: list[File] = []
    for ident, copies in sessions.items():
        if any(copy.chunks for copy in copies):
            own = [one for copy in copies for one in commits.get(as_id(copy.metadata["checkpoint_id"]), ())]
            # Whoever moved old checkpoints to a new layout is the author of their commits, though not of the code's.
            is_moved = all("migration_source_commit" in copy.metadata for copy in copies)
            authors = [
                one.author for one in sorted(own, key=lambda one: one.is_code != is_moved) if one.author
            ]
            made = tuple(dict.fromkeys(one.hash for one in own if one.is_code))[:MAX_COMMITS]
            facts = Checkpoint(
                str(folder.resolve()), os.fsdecode(remote).strip(), next(iter(authors), ""), made
            )
            found += _list_copies(ident, copies, facts)
    if lacking := len({file.identity for file in files if file.skipped}):
        lost = sum(not any(copy.chunks for copy in copies) for copies in sessions.values())
        reason = (
            f"This clone lacks {counted(lacking, 'file')} of its checkpoints, so sessions may be cut short"
            + (f", and {counted(lost, 'session')} could not be read at all" if lost else "")
            + ". A clone without --filter has every file."
        )
        found.append(File(clean(str(folder)), (clean(folder.name),), skipped=reason))
    return found


def _list_files(git: Git, folder: Path, refs: dict[str, str | None]) -> Iterator[File]:
    """Yield the checkpoints' transcripts and metadata. A ref of the newer kind holds one checkpoint at its top."""
    blobs: dict[tuple[str, str], str] = {}
    for ref, own in refs.items():
        for row in filter(None, git.run("ls-tree", "-r", "-z", "--full-tree", ref).split(b"\0")):
            facts, _, path = clean(os.fsdecode(row)).partition("\t")
            if (name := path.rpartition("/")[2]) == "metadata.json" or _TRANSCRIPT.fullmatch(name):
                blobs[ref, f"{own}/{path}" if own else path] = facts.split()[2]
    read: Callable[[str], bytes] = lru_cache(1)(partial(git.run, "cat-file", "blob"))
    # Asking a partial clone for a blob that it lacks would end git.
    branches = [ref for ref, own in refs.items() if not own]
    objects = git.run(
        "rev-list", "--objects", "--no-walk", "--missing=print", f"--glob={_OWN_REFS}", *branches, "--"
    )
    missing = {row[1:].decode() for row in objects.splitlines() if row.startswith(b"?")}
    with git.start("cat-file", "--batch") as contents, git.start("cat-file", "--batch-check") as sizes:
        for (ref, path), blob in blobs.items():
            shown = f"{clean(str(folder))}@{ref.removeprefix('refs/')}:{path}"
            file = File(shown, (ref, *path.split("/")), identity=blob)
            if blob in missing:
                yield replace(file, skipped="This clone lacks it.")
            elif path.endswith("metadata.json"):
                size, output = _ask(contents, blob)
                yield replace(file, open=partial(io.BytesIO, output.read(size + 1)))
            else:
                yield replace(file, size=_ask(sizes, blob)[0], open=partial(_open_blob, read, blob))


def _ask(process: "Popen[bytes]", blob: str) -> tuple[int, IO[bytes]]:
    """Return a blob's size, and the output in which its content follows if it was asked for."""
    if process.stdin and process.stdout:
        process.stdin.write(f"{blob}\n".encode())
        process.stdin.flush()
        if size := process.stdout.readline().split()[2:]:
            return int(size[0]), process.stdout
    raise Conflict(f"Git can't read the object {blob}. Run `git fsck` in the repository.")


def _open_blob(read: Callable[[str], bytes], blob: str) -> IO[bytes]:
    return io.BytesIO(read(blob))


def _read_log(git: Git) -> dict[str, list[_Commit]]:
    """Return by each checkpoint's id the commits that name it, oldest first: the code's, and its own."""
    log = git.run(
        "log",
        "--all",
        "--reverse",
        "--no-show-signature",
        "--grep=Checkpoint: ",
        "-z",
        "--format=%H%n%aE%n%aN%n%B",
    )
    rows = [row for one in log.decode(errors="replace").split("\0") if len(row := one.split("\n", 3)) == 4]
    # One person may have had several names, and is known by the latest.
    names = {email.lower(): name for _, email, name, _ in rows if not _NOBODY.fullmatch(name)}
    commits = defaultdict(list)
    for commit, email, _, message in rows:
        for is_code, checkpoint in _NAMING.findall(message):
            commits[checkpoint].append(_Commit(commit, names.get(email.lower(), ""), bool(is_code)))
    return commits
