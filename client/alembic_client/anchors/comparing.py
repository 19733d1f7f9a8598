"""Comparing one anchor with the default branch. That shows that the ground has moved, never that a record is false."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from alembic_client.anchors import names
from alembic_client.anchors.landing import DAY
from alembic_client.anchors.repository import Clone, Touch
from alembic_client.anchors.shapes import Anchor, State
from alembic_client.cues.code import strip_comments
from alembic_client.terms import content_terms

BUSY_COMMITS, BUSY_SPAN = 4, 90 * DAY
SHORT_DEFINITION = 15
MUCH = 0.5
"""A change of this share of the lines counts whatever it is about."""
TELLING_TERMS = 3


class Finding(NamedTuple):
    state: State
    reason: str = ""
    place: int | None = None
    """That of the commit that caused it."""
    files: tuple[str, ...] = ()


class Comparison:
    """The anchors of one record, which were found at the place `base`. `terms` are the record's own."""

    def __init__(self, clone: Clone, base: int, terms: set[str], holders: dict[str, set[str]]) -> None:
        """`holders` has the files of the default branch that hold each name."""
        self.clone, self.base, self.terms, self.holders = clone, base, terms, holders
        self._then = clone.line[base].hash

    def compare(self, anchor: Anchor) -> Finding:
        if anchor["kind"] != "name":
            return self._compare_path(anchor["value"], is_named=anchor["kind"] == "path")
        name = anchor["value"]
        holders = sorted(filter(names.is_code, self.holders.get(name, ())))
        if "file" in anchor:
            return self._compare_definition(name, anchor["file"], holders)
        if holders:
            return Finding(State.UNCHANGED, files=tuple(holders[:1]))
        removal = self._find_removal(name)
        return Finding(
            State.GONE, f"{name} is {'not' if removal is None else 'no longer'} in the code.", removal
        )

    def follow(self, path: str) -> tuple[str, list[Touch]]:
        """A file's present path, through any renames, and the commits that changed it since the base."""
        touches: list[Touch] = []
        after = self.base
        while later := self.clone.list_touches(path, after):
            rename = next((one for one in later if one.renamed_to), None)
            if rename is None or (later[-1].blob and path in self.clone.list_files(self.clone.tip)):
                return path, touches + [one for one in later if not one.renamed_to]
            touches += [one for one in later if one.place < rename.place]
            path, after = rename.renamed_to, rename.place - 1
        return path, touches

    def _compare_path(self, path: str, *, is_named: bool) -> Finding:
        files = self.clone.list_files(self.clone.tip)
        if path.endswith("/"):
            return self._compare_folder(path)
        now, touches = self.follow(path)
        if now not in files:
            return Finding(
                State.GONE,
                f"{path} was deleted." if touches else f"{path} is not in the code.",
                touches[-1].place if touches else None,
                (now,),
            )
        old = self._read_lines(f"{self._then}:{path}", path)
        is_quiet = is_named and not self._is_busy(path, touches)
        if old and touches and self._is_telling(old, self._read_lines(files[now], now), always=is_quiet):
            cause = self._find_cause(
                touches, lambda blob: self._is_telling(old, self._read_lines(blob, now), always=is_quiet)
            )
            return Finding(State.CHANGED, f"{now} has changed.", cause, (now,))
        return Finding(State.UNCHANGED, f"{path} is now {now}." if now != path else "", files=(now,))

    def _compare_folder(self, folder: str) -> Finding:
        files = self.clone.list_files(self.clone.tip)
        if inside := next((path for path in files if path.startswith(folder)), None):
            return Finding(State.UNCHANGED, files=(inside,))
        followed = [
            self.follow(path) for path in self.clone.list_files(self._then) if path.startswith(folder)
        ]
        if moved := next((path for path, _ in followed if path in files), None):
            return Finding(State.UNCHANGED, f"The files of {folder} have moved.", files=(moved,))
        last = max((touch.place for _, touches in followed for touch in touches), default=None)
        return Finding(State.GONE, f"{folder} was deleted.", last)

    def _compare_definition(self, name: str, file: str, holders: list[str]) -> Finding:
        now, touches = self.follow(file)
        if not touches and now == file:
            return Finding(State.UNCHANGED, files=(now,))
        old = names.find_definition(name, file, self.clone.read(f"{self._then}:{file}")) or []
        is_short = len(old) <= SHORT_DEFINITION

        def differs(blob: str) -> bool:
            new = names.find_definition(name, now, self.clone.read(blob)) if blob else None
            return new is None or self._is_telling(old, new, always=is_short)

        for path in [now, *holders[:20]]:
            if new := names.find_definition(name, path, self.clone.read(f"{self.clone.tip}:{path}")):
                if not self._is_telling(old, new, always=is_short):
                    return Finding(State.UNCHANGED, files=(path,))
                return Finding(
                    State.CHANGED,
                    f"{name} in {path} has changed.",
                    self._find_cause(touches, differs),
                    (path,),
                )
        cause = self._find_cause(touches, lambda blob: name not in self.clone.read(blob))
        if holders:
            return Finding(
                State.CHANGED, f"{name} is no longer defined in {file}.", cause, (now, *holders[:1])
            )
        return Finding(State.GONE, f"{name} is no longer in the code.", cause, (now,))

    def _read_lines(self, name: str, path: str) -> list[str]:
        return names.tidy_lines(strip_comments(self.clone.read(name), path).split("\n")) if name else []

    def _is_busy(self, path: str, touches: list[Touch]) -> bool:
        since = self.clone.find_place_at(self.clone.line[self.base].at - BUSY_SPAN)
        earlier = [one for one in self.clone.list_touches(path, max(since, 0)) if one.place <= self.base]
        return len(earlier) + len(touches) >= BUSY_COMMITS

    def _is_telling(self, old: list[str], new: list[str], *, always: bool) -> bool:
        """Whether a change may bear on the record: it is large, or it took out lines with the record's words."""
        removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
        if always:
            return "".join(old).replace(" ", "") != "".join(new).replace(" ", "")
        if removed.total() >= MUCH * len(old) and (removed or added):
            return True
        rewritten = content_terms(names.split_words(" ".join(added)))
        shared = (self.terms & content_terms(names.split_words(line)) for line in removed)
        return any(len(terms) >= TELLING_TERMS and terms - rewritten for terms in shared)

    def _find_cause(self, touches: list[Touch], differs: Callable[[str], bool]) -> int | None:
        """The place of the first commit after which the anchor differed."""
        first = next((one for one in touches[:50] if differs(one.blob)), None)
        return first.place if first else touches[-1].place if touches else None

    def _find_removal(self, name: str) -> int | None:
        for path in sorted(self.clone.find_names(self._then, [name]).get(name, ()))[:1]:
            return self._find_cause(self.follow(path)[1], lambda blob: name not in self.clone.read(blob))
        return None
