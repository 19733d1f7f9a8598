"""Finding each record's anchors, and giving the record a state."""

import time
from collections.abc import Sequence

from more_itertools import map_reduce

from alembic_client.anchors import names
from alembic_client.anchors.comparing import Comparison, Finding
from alembic_client.anchors.landing import DAY, find_landing, is_side_branch
from alembic_client.anchors.passages import add_passage
from alembic_client.anchors.repository import Clone
from alembic_client.anchors.shapes import MOVED, Anchor, Result, State, Subject
from alembic_client.cues.words import EVERYDAY_TERMS
from alembic_client.terms import content_terms

YOUNG = 14 * DAY
"""A branch that is younger than this isn't held against its record."""
MAX_PATHS, MAX_DEFINITIONS, MAX_HOLDERS = 8, 2, 60


def verify(clone: Clone, subjects: Sequence[Subject]) -> dict[int, Result]:
    """The state of each record at the default branch's commit, by the record's key."""
    results: dict[int, Result] = {}
    waiting = []
    for commit, some in map_reduce(subjects, lambda one: one.get("last_commit", "")).items():
        changed = clone.list_changed(commit) if commit in clone.places else None
        for subject in some:
            if known := _find_known(clone, subject, changed):
                results[subject["key"]] = known
            else:
                waiting.append(subject)
    anchored = []
    for subject in waiting:
        results[subject["key"]] = result = _find_base(clone, subject)
        if result["base"]:
            anchored.append((subject, result))
    for base, pairs in map_reduce(anchored, lambda pair: pair[1]["base"]).items():
        _find_anchors(clone, base, [pair for pair in pairs if not pair[1]["anchors"]])
    wanted = {one["value"] for _, result in anchored for one in result["anchors"] if one["kind"] == "name"}
    holders = clone.find_names(clone.tip, wanted)
    for subject, result in anchored:
        _compare(clone, subject, result, holders)
    for subject in waiting:
        if "passage" in subject:
            add_passage(clone, subject, results[subject["key"]])
    return results


def _make_result(state: State, reason: str, **known: object) -> Result:
    empty = {"cause": "", "anchors": [], "base": "", "files": [], "is_settled": False}
    return {"state": state, "reason": reason, **empty, **known}  # type: ignore[typeddict-item]


def _cannot_tell(why: str) -> Result:
    return _make_result(State.UNANCHORED, f"{CANNOT_TELL}, because {why}")


CANNOT_TELL = "This clone can't tell"


def _find_known(clone: Clone, subject: Subject, changed: set[str] | None) -> Result | None:
    """The last result, if nothing that it rests on has changed. Or else that this clone is behind it."""
    if "last" not in subject:
        return None
    last = subject["last"]
    if changed is None:
        is_behind = subject["last_commit_at"] >= clone.line[-1].at
        return (
            _cannot_tell("it is older than the last one that was verified. Run `git fetch`.")
            if is_behind
            else None
        )
    may_have_returned = last["state"] in MOVED and subject["last_commit"] != clone.tip
    if last["is_settled"] and not may_have_returned and not changed.intersection(last["files"]):
        return last
    return None


def _find_base(clone: Clone, subject: Subject) -> Result:
    """A result that has the commit at which to find the record's anchors, or that says why there is none."""
    last = subject.get("last")
    if last and last["is_settled"] and last["base"] in clone.places:
        anchors = [one for one in last["anchors"] if one["kind"] != "passage"]
        return _make_result(State.UNANCHORED, "", base=last["base"], anchors=anchors, is_settled=True)
    if (confirmed := subject.get("confirmed", "")) in clone.places:
        return _make_result(State.UNANCHORED, "", base=confirmed, is_settled=True)
    if clone.is_shallow and clone.find_place_at(subject["at"]) < 0:
        return _cannot_tell("its history doesn't reach the record's date. Run `git fetch --unshallow`.")
    if clone.remote and clone.fetched_at < subject["at"] - DAY:
        return _cannot_tell("it was last fetched before the record's date. Run `git fetch`.")
    known_until = min(time.time(), clone.fetched_at) if clone.remote else time.time()
    landing, is_young = find_landing(clone, subject), known_until - subject["until"] < YOUNG
    if last and last["state"] == State.UNMERGED and not (confirmed or landing.is_found):
        return last  # Another clone has the branch, and this one shows no merge of it.
    if landing.is_missing and not confirmed:
        branch = [Anchor(kind="branch", value=subject["branch"])]
        if is_young:
            return _make_result(
                State.UNANCHORED, f"Its branch, {subject['branch']}, isn't merged yet.", anchors=branch
            )
        reason = f"Its branch, {subject['branch']}, was never merged into {clone.branch}."
        return _make_result(State.UNMERGED, reason, anchors=branch)
    is_settled = landing.is_known or not is_young
    return _make_result(
        State.UNANCHORED, "", base=clone.line[max(landing.place, 0)].hash, is_settled=is_settled
    )


def _find_anchors(clone: Clone, base: str, pairs: list[tuple[Subject, Result]]) -> None:
    """Give results the paths and names of their records that the repository held at this commit."""
    if not pairs:
        return
    files, mentions = clone.list_files(base), [_list_mentions(subject) for subject, _ in pairs]
    holders = clone.find_names(base, {name for _, some in mentions for name in some})
    by_name = map_reduce(files, lambda path: path.rpartition("/")[2])
    for (subject, result), (paths, mentioned) in zip(pairs, mentions, strict=True):
        named = {word: path for word in paths if (path := _find_path(word, files, by_name))}
        anchors = [
            anchor
            for name in mentioned
            if not any(name in word for word in named)
            for anchor in _anchor_name(
                clone, base, name, holders.get(name, set()), [*named.values(), *subject["edited"]]
            )
        ]
        # A definition stands for its file, so that a change elsewhere in that file is no news.
        defining = {anchor.get("file") for anchor in anchors}
        anchors += [
            Anchor(kind="path", value=path) for path in dict.fromkeys(named.values()) if path not in defining
        ]
        if not anchors and "chosen" not in subject:
            anchors = [
                Anchor(kind="edited", value=path) for path in subject["edited"][:MAX_PATHS] if path in files
            ]
        found = {*named, *(anchor["value"] for anchor in anchors)}
        # What a person chose may be newer than the record, or mistyped. The comparison then says so.
        anchors += [one for one in subject.get("chosen", ()) if one["value"].strip("/") not in found]
        result["anchors"] = anchors


def _list_mentions(subject: Subject) -> tuple[list[str], list[str]]:
    if "chosen" in subject:
        values = [anchor["value"] for anchor in subject["chosen"]]
        return [value.strip("/") for value in values], values
    paths, mentioned = names.list_mentions(subject["text"])
    exact = [path.strip("/") for path in subject["paths"] if not set(path) & set("*?!")]
    return [*paths, *exact][: 4 * MAX_PATHS], mentioned


def _find_path(word: str, files: dict[str, str], by_name: dict[str, list[str]]) -> str | None:
    """The one file or folder that a word names. A folder's path ends in a slash."""
    if word in files:
        return word
    same = [path for path in by_name.get(word.rpartition("/")[2], ()) if path.endswith(f"/{word}")]
    if len(same) == 1:
        return same[0]
    return f"{word}/" if "/" in word and any(path.startswith(f"{word}/") for path in files) else None


def _anchor_name(clone: Clone, base: str, name: str, holders: set[str], near: list[str]) -> list[Anchor]:
    """A name's definitions, or the bare name if it has none or many. A name that no code holds is no anchor."""
    paths = sorted(filter(names.is_code, holders), key=lambda path: (path not in near, path))
    defining = [
        one for one in paths[:MAX_HOLDERS] if names.find_definition(name, one, clone.read(f"{base}:{one}"))
    ]
    defining = [one for one in defining if one in near] or defining
    if 0 < len(defining) <= MAX_DEFINITIONS:
        return [Anchor(kind="name", value=name, file=path) for path in defining]
    return [Anchor(kind="name", value=name)] if paths else []


def _compare(clone: Clone, subject: Subject, result: Result, holders: dict[str, set[str]]) -> None:
    """Give a result the state of its anchors. A record is gone only if all that it rests on is."""
    terms = content_terms(names.split_words(subject["text"])) - EVERYDAY_TERMS
    comparison = Comparison(clone, clone.places[result["base"]], terms, holders)
    findings = [comparison.compare(anchor) for anchor in result["anchors"] if anchor["kind"] != "branch"]
    result["files"] = sorted({path for finding in findings for path in finding.files})
    if is_side_branch(clone, subject["branch"]) and not any(
        one["kind"] == "branch" for one in result["anchors"]
    ):
        result["anchors"] = [*result["anchors"], Anchor(kind="branch", value=subject["branch"])]
    moved = [one for state in (State.GONE, State.CHANGED) for one in findings if one.state == state]
    if not findings:
        result["reason"] = "It names no file and no name that the repository held."
    elif not moved:
        remark = next((one.reason for one in findings if one.reason), "")
        result["state"], result["reason"] = (
            State.UNCHANGED,
            f"Nothing that it rests on has changed. {remark}".strip(),
        )
    else:
        result["state"] = State.GONE if _is_gone(result["anchors"], findings) else State.CHANGED
        result["reason"] = " ".join(dict.fromkeys(one.reason for one in moved[:3]))
        result["cause"] = next((clone.line[one.place].hash for one in moved if one.place is not None), "")


def _is_gone(anchors: list[Anchor], findings: list[Finding]) -> bool:
    """Whether everything that a record names is gone. Files that were only edited near its quotes show too little."""
    named = [
        one for anchor, one in zip(anchors, findings, strict=False) if anchor["kind"] in ("name", "path")
    ]
    return bool(named) and all(finding.state == State.GONE for finding in named)
