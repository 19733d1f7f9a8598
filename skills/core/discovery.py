"""Finding the skills among a folder's or a zip's files. Every candidate is found or named as skipped."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from alembic_client.errors import AlembicError, Problem, TooLarge, problem
from alembic_client.files.decoding import decode
from alembic_client.files.inputs import MAX_DEPTH, PRUNED, SYMLINK, File, expand_zips, walk
from alembic_client.text import quoted
from skills.core.frontmatter import SkillText, parse_skill

MAX_SKILL_BYTES = 2 * 2**20
MAX_SUPPORT_FILE_BYTES = 10 * 2**20
MAX_SUPPORT_BYTES = 50 * 2**20
MAX_SUPPORT_FILES = 1000

SUPPORT_FOLDERS = {"references", "templates", "assets", "scripts"}
_DEPENDENCY_FOLDERS = {"node_modules", "__pycache__", "venv", "site-packages"}
_NEVER_SKILLS = {".git", "__pycache__"}
Folder = tuple[str, ...]


@dataclass(frozen=True)
class SupportFile:
    path: str
    content: bytes
    executable: bool


@dataclass(frozen=True)
class FoundSkill:
    path: str
    category: str
    source: str
    text: SkillText
    files: list[SupportFile]
    is_bare: bool
    """It is a SKILL.md that came without its folder, and so says nothing of the support files."""

    @property
    def digest(self) -> str:
        listing = [(file.path, hashlib.sha256(file.content).hexdigest()) for file in self.files]
        return hashlib.sha256(repr((self.source.strip(), sorted(listing))).encode()).hexdigest()


def is_closed(folder: str) -> bool:
    return folder.startswith(".") or folder in _DEPENDENCY_FOLDERS


def list_folder(path: Path, *, follow_symlinks: bool) -> Iterator[File]:
    """List the files of a folder of skills. A path that names one SKILL.md stands for its folder."""
    names_a_skill = path.name.lower() == "skill.md" and path.expanduser().is_file()
    return walk(path.parent if names_a_skill else path, follow_symlinks=follow_symlinks, prune=is_closed)


class Discovery:
    def __init__(self, files: Iterable[File]) -> None:
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self._manifests: dict[Folder, File] = {}
        self._support: dict[Folder, list[File]] = defaultdict(list)
        usable = [file for file in _unpacked(files) if self._admit(file)]
        # Shallowest first, so that a skill is known before the files beneath it are met.
        for file in sorted(
            usable, key=lambda file: (len(file.parts), file.name.lower() != "skill.md", file.parts)
        ):
            self._place(file)

    def __len__(self) -> int:
        return len(self._manifests)

    def __iter__(self) -> Iterator[FoundSkill]:
        """Read the skills one at a time. Of two with one name, the first by path is kept."""
        paths: dict[str, str] = {}
        for folder, file in sorted(self._manifests.items()):
            try:
                source = decode(file.read(MAX_SKILL_BYTES))
                text = parse_skill(source, folder[-1] if folder else "")
            except (AlembicError, OSError) as error:
                self.problems.append(problem(file.path, error))
                continue
            if text.name in paths:
                reason = (
                    f"The name {quoted(text.name)} is taken by {paths[text.name]}. Rename one of the two."
                )
                self.problems.append(problem(file.path, reason))
                continue
            paths[text.name] = file.path
            self.warnings += [problem(file.path, warning) for warning in text.warnings]
            yield FoundSkill(
                file.path, "/".join(folder[1:-1]), source, text, self._read_support(folder), not folder
            )

    def _admit(self, file: File) -> bool:
        folders = file.parts[1:] if file.skipped == PRUNED else file.parts[1:-1]
        if file.is_litter or _NEVER_SKILLS.intersection(folders):
            return False
        if any(map(is_closed, folders)):
            if file.skipped == PRUNED or file.name.lower() == "skill.md":
                self.warnings.append(problem(file.path, "Hidden and dependency folders are not searched."))
        elif file.skipped:
            advice = (
                " `alembic import --skills --follow-symlinks` follows them."
                if file.skipped == SYMLINK
                else ""
            )
            self.problems.append(problem(file.path, file.skipped + advice))
        elif len(folders) > MAX_DEPTH:
            self.problems.append(problem(file.path, f"It lies more than {MAX_DEPTH} folders deep."))
        else:
            return True
        return False

    def _place(self, file: File) -> None:
        folder = file.parts[:-1]
        # An uploaded SKILL.md has no folder, and the zips uploaded with it are not its files.
        above = (folder[:depth] for depth in range(len(folder), 0, -1))
        owner = next((candidate for candidate in above if candidate in self._manifests), None)
        in_support = owner is not None and file.parts[len(owner)].lower() in SUPPORT_FOLDERS
        if file.name.lower() == "skill.md" and not in_support:
            if first := self._manifests.get(folder):
                self.problems.append(problem(file.path, f"Its folder already has a skill: {first.path}."))
            else:
                self._manifests[folder] = file
        elif owner is not None:
            self._support[owner].append(file)

    def _read_support(self, folder: Folder) -> list[SupportFile]:
        kept: dict[str, SupportFile] = {}
        room = MAX_SUPPORT_BYTES
        for file in self._support[folder]:
            if file.name.startswith("."):  # Such as .env, which everyone on the team could then read.
                self.warnings.append(problem(file.path, "Hidden files are left out."))
                continue
            try:
                if len(kept) >= MAX_SUPPORT_FILES or min(file.size, MAX_SUPPORT_FILE_BYTES) > room:
                    limit = f"{MAX_SUPPORT_FILES:,} support files and {MAX_SUPPORT_BYTES // 2**20} MB"
                    raise TooLarge(f"A skill can have {limit}. This file is left out.")
                content = file.read(MAX_SUPPORT_FILE_BYTES)
            except (AlembicError, OSError) as error:
                self.problems.append(problem(file.path, error))
                continue
            room -= len(content)
            path = "/".join(file.parts[len(folder) :])
            kept[path] = SupportFile(path, content, file.executable)
        return list(kept.values())


def _unpacked(files: Iterable[File]) -> Iterator[File]:
    """Open the zips that were given. One that lies in a folder is a support file."""
    for file in files:
        members = list(expand_zips([file])) if len(file.parts) == 1 else [file]
        real = [member for member in members if not (member.is_litter or member.skipped)]
        # A zip of one folder reads as that folder would.
        if file.suffix == ".zip" and len(file.parts) == 1 and len({m.parts[1:2] for m in real}) == 1:
            members = [replace(m, parts=m.parts[1:]) if len(m.parts) > 2 else m for m in members]
        yield from members
