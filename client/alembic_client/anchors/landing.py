"""Where the default branch took in the work that a record came from, whether by a merge, a rebase or a squash."""

import re
from typing import NamedTuple

from alembic_client.anchors.repository import Clone, Commit
from alembic_client.anchors.shapes import Subject

DAY = 24 * 3600
LATEST_LANDING = 45 * DAY
_AFTERWARDS = 2 * 3600
"""A person often commits just after their session has ended."""


class Landing(NamedTuple):
    place: int
    """That of the first commit of the default branch that shows what the record is about."""
    is_missing: bool = False
    """The clone shows that the record's branch has not been merged."""
    is_known: bool = True
    """False if the record's session changed files, and no commit has been found for that."""
    is_found: bool = False
    """A commit of the default branch brought the session's work."""


def is_side_branch(clone: Clone, branch: str) -> bool:
    return branch not in ("", "HEAD", clone.branch)


def find_landing(clone: Clone, subject: Subject) -> Landing:
    then = clone.find_place_at(subject["at"])
    on_branch = is_side_branch(clone, subject["branch"])
    if not (subject["edited"] or subject["commits"] or on_branch):
        return Landing(then)
    made = [commit for name in subject["commits"] if (commit := clone.resolve(name))]
    head = _find_head(clone, subject["branch"]) if on_branch else ""
    places = [place for commit in made if (place := clone.find_arrival(commit)) is not None]
    unarrived = [one for one in [*made, head] if one and clone.find_arrival(one) is None]
    if not places:
        places = _find_copies(clone, unarrived, then) or _find_by_name(
            clone, subject["branch"] if on_branch else "", then
        )
    if not places and unarrived and on_branch and _has_work_by(clone, unarrived, subject["until"]):
        return Landing(then, is_missing=True)
    places = places or _find_by_time(clone, subject, then)
    if not places and on_branch and not head and _left_no_mark(clone, subject):
        return Landing(then, is_missing=True)
    return Landing(
        max([then, *places]), is_known=bool(places) or not subject["edited"], is_found=bool(places)
    )


def _find_head(clone: Clone, branch: str) -> str:
    return clone.resolve(f"refs/remotes/{clone.remote}/{branch}") or clone.resolve(f"refs/heads/{branch}")


def _list_own(clone: Clone, heads: list[str]) -> list[Commit]:
    return clone.list_commits("--no-merges", "-n", "200", *heads, f"^{clone.tip}") if heads else []


def _has_work_by(clone: Clone, heads: list[str], until: float) -> bool:
    """Whether these unmerged commits hold work of the session's time, and not only what came later on its branch."""
    return any(commit.authored_at <= until + DAY for commit in _list_own(clone, heads))


def _left_no_mark(clone: Clone, subject: Subject) -> bool:
    """Whether the default branch has changed none of the session's files since, as any merge would have.

    At least one must be tracked, since an ignored file leaves no mark either.
    """
    before = clone.find_place_at(subject["at"] - DAY)
    is_tracked = any(clone.read(f"{clone.tip}:{path}") for path in subject["edited"])
    return is_tracked and not any(clone.list_touches(path, before) for path in subject["edited"])


def _find_copies(clone: Clone, heads: list[str], then: int) -> list[int]:
    """The places of commits that repeat these. A rebase keeps their subjects, and a squash lists them."""
    if not (own := _list_own(clone, heads)):
        return []
    since = clone.find_place_at(min(commit.authored_at for commit in own))
    subjects = {commit.message.partition("\n")[0] for commit in own}
    telling = [one for one in subjects if len(one) > 15]
    later = (
        clone.list_commits("--no-merges", clone.tip, f"^{clone.line[since].hash}")
        if since >= 0
        else clone.line
    )
    stamps = {commit.authored_at for commit in own}
    copies = [
        one.hash
        for one in later
        if any(subject in one.message for subject in telling)
        or (one.authored_at in stamps and one.message.partition("\n")[0] in subjects)
    ]
    if places := [place for one in copies if (place := clone.find_arrival(one)) is not None]:
        return [min((place for place in places if place > then), default=then)]
    return _find_by_lines(clone, own[0].hash, since)


def _find_by_lines(clone: Clone, head: str, since: int) -> list[int]:
    """The place of the first commit whose files hold nearly all the lines that a branch added."""
    fork = clone.ask("merge-base", head, clone.tip).strip()
    paths = clone.ask("diff-tree", "-r", "-z", "--name-only", fork, head).split("\0")[:-1] if fork else []
    added = {path: _lines(clone, head, path) - _lines(clone, fork, path) for path in paths[:30]}
    wanted = 0.8 * sum(map(len, added.values()))
    for place in sorted({touch.place for path in added for touch in clone.list_touches(path, since)})[:40]:
        commit = clone.line[place].hash
        if (
            wanted
            and sum(len(lines & _lines(clone, commit, path)) for path, lines in added.items()) >= wanted
        ):
            return [place]
    return []


def _lines(clone: Clone, commit: str, path: str) -> set[str]:
    return {line.strip() for line in clone.read(f"{commit}:{path}").split("\n")} - {""}


def _find_by_name(clone: Clone, branch: str, then: int) -> list[int]:
    """The place of the first later merge whose message names the branch."""
    if not branch:
        return []
    named = re.compile(rf"Merge.*(?<![\w-]){re.escape(branch)}(?![\w/-])")
    return [place for place in range(then + 1, len(clone.line)) if named.match(clone.line[place].message)][:1]


def _find_by_time(clone: Clone, subject: Subject, then: int) -> list[int]:
    """The places of the commits to the session's files that were written while it ran, or just after."""
    if not subject["edited"]:
        return []
    paths = [f":(literal){path}" for path in subject["edited"]]
    window = (f"--since=@{subject['at'] - DAY:.0f}", f"--until=@{subject['until'] + LATEST_LANDING:.0f}")
    commits = clone.list_commits("--no-merges", *window, clone.tip, paths=paths)
    own = [one for one in commits if subject["at"] - DAY <= one.authored_at <= subject["until"] + _AFTERWARDS]
    after = [one for one in own if one.authored_at >= subject["at"]]
    first = sorted(after, key=lambda one: one.authored_at)[:1] or own
    return [place for one in first if (place := clone.find_arrival(one.hash)) is not None]
