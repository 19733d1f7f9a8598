"""A clone's default branch, read through git's objects and never through its working tree."""

import os
import subprocess
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from more_itertools import chunked

from alembic_client.errors import Conflict
from alembic_client.git import Git

MAX_FILE_BYTES = 1_000_000
_DEFAULT_NAMES = ("HEAD", "main", "master", "trunk", "develop")


class Commit(NamedTuple):
    hash: str
    at: float
    authored_at: float
    message: str


class Touch(NamedTuple):
    """A commit of the default branch changed a file."""

    place: int
    """The commit's, in the branch's line."""
    blob: str
    """Blank if the file was deleted or renamed."""
    renamed_to: str = ""


class Clone:
    def __init__(self, top: str) -> None:
        self.git = Git(top)
        self.remote, self.branch, self.tip = self._find_default()
        self._reader: subprocess.Popen[bytes] | None = None
        self._touches: dict[str, list[Touch]] = defaultdict(list)
        self._touched_from: int | None = None
        self._trees: dict[str, dict[str, str]] = {}

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()

    def ask(self, *arguments: str) -> str:
        """Git's answer, or "" if it has none."""
        try:
            return self.git.run(*arguments).decode(errors="replace")
        except Conflict:
            return ""

    def _find_default(self) -> tuple[str, str, str]:
        """The remote, its default branch and that branch's commit. Only with no remote does a local branch count."""
        remotes = self.ask("remote").split()
        remote = "origin" if "origin" in remotes else next(iter(remotes), "")
        refs = [f"refs/remotes/{remote}/{name}" for name in _DEFAULT_NAMES]
        for ref in refs if remote else [*(f"refs/heads/{name}" for name in _DEFAULT_NAMES[1:]), "HEAD"]:
            if tip := self.resolve(ref):
                full = self.ask("rev-parse", "--symbolic-full-name", ref).strip()
                return remote, full.removeprefix(f"refs/remotes/{remote}/").removeprefix("refs/heads/"), tip
        raise Conflict("This clone has no default branch to compare with. Run `git fetch`, and try again.")

    def resolve(self, name: str) -> str:
        """The commit of a name, or "" if the clone doesn't have it."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").strip()

    @cached_property
    def line(self) -> list[Commit]:
        """The commits that the default branch has pointed at, oldest first."""
        return self.list_commits("--first-parent", self.tip)[::-1]

    def list_commits(self, *arguments: str, paths: Collection[str] = ()) -> list[Commit]:
        rows = self.ask(
            "log", "--no-show-signature", "-z", "--format=%H %ct %at %B", *arguments, "--", *paths
        ).split("\0")
        parts = (row.split(" ", 3) for row in rows if row)
        return [Commit(ident, float(at), float(authored), message) for ident, at, authored, message in parts]

    @cached_property
    def places(self) -> dict[str, int]:
        return {commit.hash: place for place, commit in enumerate(self.line)}

    @cached_property
    def _times(self) -> list[float]:
        return list(accumulate((commit.at for commit in self.line), max))

    def find_place_at(self, at: float) -> int:
        """The place of the default branch's last commit by that time, or -1 if it had none."""
        return bisect_right(self._times, at) - 1

    @cached_property
    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository").strip() == "true"

    @cached_property
    def fetched_at(self) -> float:
        """When the clone last heard from its remote, as far as git's files tell."""
        names = (
            "FETCH_HEAD",
            "packed-refs",
            f"logs/refs/remotes/{self.remote}",
            f"refs/remotes/{self.remote}",
        )
        asked = [word for name in names for word in ("--git-path", name)]
        paths = map(Path, self.ask("rev-parse", "--path-format=absolute", *asked).splitlines())
        return max([self.line[-1].at, *(path.stat().st_mtime for path in paths if path.exists())])

    @cached_property
    def _arrivals(self) -> dict[str, int]:
        """For every commit that the default branch holds, the place of the commit that brought it."""
        rows = (row.split() for row in self.ask("rev-list", "--parents", self.tip).splitlines())
        parents, arrivals = {row[0]: row[1:] for row in rows}, {}
        for place, commit in enumerate(self.line):
            waiting = [commit.hash]
            while waiting:
                if (one := waiting.pop()) not in arrivals:
                    arrivals[one] = place
                    waiting += parents.get(one, ())
        return arrivals

    def find_arrival(self, commit: str) -> int | None:
        return self._arrivals.get(commit)

    def list_files(self, commit: str) -> dict[str, str]:
        """The blob of each file of a commit."""
        if commit not in self._trees:
            if len(self._trees) > 3:
                self._trees = {self.tip: self._trees[self.tip]} if self.tip in self._trees else {}
            rows = (row.partition("\t") for row in self.ask("ls-tree", "-r", "-z", commit).split("\0") if row)
            self._trees[commit] = {path: facts.split()[2] for facts, _, path in rows}
        return self._trees[commit]

    def list_changed(self, since: str) -> set[str]:
        listed = self.ask("diff-tree", "-r", "-z", "--name-only", "--no-renames", since, self.tip)
        return set(listed.split("\0"))

    def read(self, name: str) -> str:
        """The text of a blob, or of `COMMIT:PATH`. It is "" for one that is missing or very large."""
        if "\n" in name:
            return ""
        self._reader = self._reader or self.git.start("cat-file", "--batch")
        assert self._reader.stdin
        assert self._reader.stdout
        self._reader.stdin.write(os.fsencode(name) + b"\n")
        self._reader.stdin.flush()
        size = self._reader.stdout.readline().rpartition(b" ")[2].strip()
        data = self._reader.stdout.read(int(size) + 1)[:-1] if size.isdigit() else b""
        return "" if len(data) > MAX_FILE_BYTES else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def find_names(self, commit: str, names: Collection[str]) -> dict[str, set[str]]:
        """The files of a commit that hold each of these names as a whole word."""
        found: dict[str, set[str]] = defaultdict(set)
        # Git prints only the longest of the names that start at one place, so those are asked for apart.
        longer = {name for name in names if any(other != name and other in name for other in names)}
        for group in (set(names) - longer, longer):
            for some in chunked(sorted(group), 200):
                patterns = [word for name in some for word in ("-e", name)]
                options = (
                    "--no-textconv",
                    "--no-line-number",
                    "--no-column",
                    "--no-color",
                    "-I",
                    "-F",
                    "-w",
                    "-o",
                    "-z",
                )
                for row in self.ask("grep", *options, *patterns, commit, "--").splitlines():
                    path, _, name = row.removeprefix(f"{commit}:").partition("\0")
                    found[name].add(path)
        return found

    def list_touches(self, path: str, after: int) -> list[Touch]:
        """The commits that changed a file after a place in the line, oldest first."""
        end = len(self.line) - 1 if self._touched_from is None else self._touched_from
        if after < end:
            self._read_touches(max(after, 0), end)
            self._touched_from = after
        return sorted(one for one in self._touches.get(path, ()) if one.place > after)

    def _read_touches(self, start: int, end: int) -> None:
        options = (
            "--first-parent",
            "-m",
            "--raw",
            "--no-abbrev",
            "--find-renames",
            "--no-textconv",
            "--no-ext-diff",
        )
        span = f"{self.line[start].hash}..{self.line[end].hash}"
        log = self.ask("log", "--no-show-signature", *options, "-z", "--format=%H", span, "--")
        words, place = iter(log.split("\0")), 0
        for word in (one.strip() for one in words):
            if word in self.places:
                place = self.places[word]
            elif word.startswith(":"):
                *_, blob, status = word.split()
                path = next(words)
                if status.startswith("R"):
                    old, path = path, next(words)
                    self._touches[old].append(Touch(place, "", path))
                self._touches[path].append(Touch(place, "" if status == "D" else blob))
