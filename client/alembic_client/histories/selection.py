from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from alembic_client.projects import read_name


@dataclass(frozen=True)
class ProjectFilter:
    """Which sessions to take, by the folder that they ran in or by their project. Leaving out wins."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def describe(self) -> str:
        taken = f"sessions in {', '.join(self.include)}" if self.include else "every project's sessions"
        return f"{taken}, except those in {', '.join(self.exclude)}" if self.exclude else taken

    def allows(self, folders: Sequence[str], names: Sequence[str] = ()) -> bool:
        """Say whether a session is taken. `folders` are its own and its repository's main one."""

        def is_among(patterns: Sequence[str]) -> bool:
            return any(_matches(one, patterns) for one in folders) or any(
                _is_named(one, patterns) for one in names
            )

        return not is_among(self.exclude) and (not self.include or is_among(self.include))


def _is_named(project: str, patterns: Sequence[str]) -> bool:
    names = (project.casefold(), project.casefold().rpartition("/")[2]) if project else ()
    return any(fnmatchcase(name, read_name(pattern).casefold()) for pattern in patterns for name in names)


def _matches(project: str, patterns: Sequence[str]) -> bool:
    """Say whether a path or a glob matches the folder or one above it, or the name of either."""
    folder = PurePosixPath(project.replace("\\", "/").casefold())
    names = [*map(str, (folder, *folder.parents)), *folder.parts] if project else []
    return any(
        name == pattern or fnmatchcase(name, pattern) for pattern in map(_expand, patterns) for name in names
    )


def _expand(pattern: str) -> str:
    path = Path(pattern).expanduser()
    return (
        (path.resolve() if pattern == "." or pattern.startswith(("./", "..")) else path).as_posix().casefold()
    )
