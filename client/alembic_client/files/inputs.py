"""The files that an import reads, alike whether they lie in a folder, an upload or a zip."""

import io
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from more_itertools import map_reduce

from alembic_client.errors import Invalid, NotFound, TooLarge
from alembic_client.text import clean

MAX_DEPTH = 12
MAX_ZIP_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 20 * 2**30
# Past this size, nothing but a bomb unpacks to so many times its own.
MAX_RATIO, RATIO_APPLIES_FROM = 500, 8 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, OverflowError)


class Checkpoint(NamedTuple):
    """What a repository's checkpoints tell of a transcript's session."""

    repository: str = ""
    remote: str = ""
    person: str = ""
    commits: tuple[str, ...] = ()
    session: str = ""
    branch: str = ""


@dataclass(frozen=True)
class File:
    path: str
    """Where a person would look for it."""
    parts: tuple[str, ...]
    """Its path from the folder or zip that was given, beginning with that folder's own name."""
    size: int = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    executable: bool = False
    modified: float = 0
    packed_size: int = 0
    """What it takes up in a zip."""
    skipped: str = ""
    """Why it can't be read. It is listed all the same, so that the import can name it."""
    location: Path | None = None
    """Where it is on this machine, if it is no upload and in no zip."""
    touched: float = 0
    """When it last changed in any way, by the system's own record, which no program can set back."""
    log: "File | None" = None
    """A SQLite database's write-ahead log, which holds its latest changes."""
    identity: str = ""
    """What names its content without reading it, as a blob's hash does."""
    checkpoint: Checkpoint | None = None
    openings: tuple[tuple[str, str], ...] = ()
    """Of the checkpoints' copies that it stands for, each blob's hash and the digest of its opening."""

    @property
    def stamp(self) -> tuple[float, ...]:
        """Return a value that changes when the file is written to."""
        return (self.size, self.modified, *(self.log.stamp if self.log else ()))

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def suffix(self) -> str:
        stem, _, ending = self.name.rpartition(".")
        return f".{ending.lower()}" if stem and ending else ""

    @property
    def is_litter(self) -> bool:
        """Say whether this is what macOS adds to zips and foreign disks."""
        return "__MACOSX" in self.parts or self.name.startswith("._") or self.name == ".DS_Store"

    def read(self, limit: int) -> bytes:
        if self.skipped:
            raise Invalid(self.skipped)
        with self.open() as stream:
            data = stream.read(limit + 1)
        if len(data) > limit:
            raise TooLarge(f"The file is larger than {limit / 2**20:g} MB.")
        return data


SYMLINK = "It is a symbolic link, and links are not followed."
PRUNED = "This folder is not searched."
LOG_ENDING = "-wal"


def walk(
    root: Path, *, follow_symlinks: bool = False, prune: Callable[[str], bool] = lambda name: False
) -> Iterator[File]:
    """List a file, or a folder's files in name order. Folders whose name passes `prune` stay closed."""
    root = root.expanduser()
    if not root.exists():
        raise NotFound(f"{root} does not exist. Check the path.")

    def visit(path: Path, parts: tuple[str, ...], above: tuple[Path, ...]) -> Iterator[File]:
        entry = partial(File, clean(str(path)), parts)
        try:
            status = path.stat(follow_symlinks=follow_symlinks or not above)
            if stat.S_ISLNK(status.st_mode):
                yield entry(skipped=SYMLINK)
            elif stat.S_ISREG(status.st_mode):
                yield _on_disk(path, parts, status)
            elif not stat.S_ISDIR(status.st_mode):
                yield entry(skipped="It is not an ordinary file.")
            elif above and prune(path.name):
                yield entry(skipped=PRUNED)
            elif (real := path.resolve() if follow_symlinks else path) in above:
                yield entry(skipped="It is a symbolic link that leads back to a folder above it.")
            elif len(above) > MAX_DEPTH:
                yield entry(skipped=f"It lies more than {MAX_DEPTH} folders deep.")
            else:
                for child in sorted(path.iterdir()):
                    yield from visit(child, (*parts, clean(child.name)), (*above, real))
        except OSError as error:
            yield entry(skipped=f"It can't be read: {error.strerror}.")

    return visit(root, (clean(Path(os.path.abspath(root)).name),), ())  # noqa: PTH100 (keeps a link's name)


def _on_disk(path: Path, parts: tuple[str, ...], status: os.stat_result) -> File:
    executable = bool(status.st_mode & stat.S_IXUSR)
    return File(
        clean(str(path)),
        parts,
        status.st_size,
        lambda: path.open("rb"),
        executable,
        status.st_mtime,
        location=path,
        touched=status.st_ctime if os.name == "posix" else 0,
    )


def join_logs(files: Iterable[File]) -> list[File]:
    """Give each SQLite database its log, which is then no file of its own. On disk it need not have been listed."""
    listed = map_reduce(files, lambda file: file.path)
    joined = []
    for path, same in listed.items():
        if path.endswith((LOG_ENDING, "-shm")) and path.rpartition("-")[0] in listed:
            continue
        logs = listed.get(path + LOG_ENDING, [])
        for file in same:
            if file.location:
                log = _find_log(file.location)
                joined.append(replace(file, log=log) if log or file.log else file)
            elif logs and len(same) + len(logs) > 2:  # An upload has names and no folders.
                joined.append(
                    replace(file, skipped="Several databases have this name. Zip their folders instead.")
                )
            else:
                joined.append(replace(file, log=logs[0]) if logs else file)
    return joined


def _find_log(database: Path) -> File | None:
    with suppress(OSError):
        name = f"{database.resolve() if database.is_symlink() else database}{LOG_ENDING}"
        if stat.S_ISREG((status := os.lstat(name)).st_mode):
            return _on_disk(Path(name), (Path(name).name,), status)
    return None


def expand_zips(files: Iterable[File]) -> Iterator[File]:
    """Put each zip's members in its place. Nothing is extracted to disk."""
    for file in files:
        if file.suffix != ".zip" or file.skipped or file.is_litter:
            yield file
            continue
        try:
            yield from zip_members(file)
        except Invalid as error:
            yield File(file.path, file.parts, skipped=str(error))


def zip_members(file: File) -> list[File]:
    try:
        archive = zipfile.ZipFile(file.open())
    except _DAMAGE:
        raise Invalid("It is not a zip file, or it is damaged.") from None
    members = sorted((info for info in archive.infolist() if not info.is_dir()), key=lambda i: i.filename)
    if len(members) > MAX_ZIP_MEMBERS:
        raise TooLarge(f"The zip holds more than {MAX_ZIP_MEMBERS:,} files.")
    # zipfile never reads past a member's declared size, so the declared sizes can be trusted.
    check_unpacked_size(sum(info.file_size for info in members), file.packed_size or file.size)
    return [_member(file, archive, info) for info in members]


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise TooLarge(f"It unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GB.")
    if unpacked > max(RATIO_APPLIES_FROM, packed * MAX_RATIO):
        raise TooLarge(f"It unpacks to more than {MAX_RATIO} times its size, which no real export does.")


def _member(file: File, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> File:
    name = clean(info.filename).replace("\\", "/")
    parts = PurePosixPath(name).parts
    mode = info.external_attr >> 16
    entry = partial(File, f"{file.path}/{name}", (*file.parts[:-1], PurePosixPath(file.name).stem, *parts))
    if not parts or name.startswith("/") or ".." in parts or ":" in parts[0]:
        return entry(skipped="Its path leads outside the zip.")
    if stat.S_ISLNK(mode):
        return entry(skipped=SYMLINK)
    if info.flag_bits & 1:
        return entry(skipped="It is encrypted. Zip it again without a password.")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods without a bound on memory.
        return entry(skipped="It uses an unusual compression method. Zip it again with Deflate.")
    packed = max(info.compress_size * (file.packed_size or file.size) // max(file.size, 1), 1)
    opener = partial(open_packed, partial(archive.open, info), packed)
    return entry(info.file_size, opener, bool(mode & stat.S_IXUSR), packed_size=packed)


def open_packed(opener: Callable[[], Any], packed_size: int, *damage: type[Exception]) -> IO[bytes]:
    """Open a decompressing stream that reports damage as one error, wherever it is met, and stops at a bomb."""
    return io.BufferedReader(_Packed(opener, packed_size, (*_DAMAGE, *damage)))


class _Packed(io.RawIOBase):
    def __init__(
        self, opener: Callable[[], Any], packed_size: int, damage: tuple[type[Exception], ...]
    ) -> None:
        self._packed_size, self._damage = packed_size, damage
        self._stream = self._guard(opener)

    def _guard(self, action: Callable[..., Any], *arguments: object) -> Any:
        try:
            return action(*arguments)
        except self._damage:
            raise Invalid("Its compressed data is damaged or cut short.") from None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position: int = self._guard(self._stream.seek, offset, whence)
        return position

    def tell(self) -> int:
        position: int = self._stream.tell()
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._guard(self._stream.read1, len(buffer))
        check_unpacked_size(self.tell(), self._packed_size)
        buffer[: len(data)] = data
        return len(data)
