"""Which records a call goes against, which it should hear of, and which make up a brief."""

from collections.abc import Collection, Sequence
from itertools import chain, islice, zip_longest

from alembic_client.copy import Copy, Entry
from alembic_client.cues import code, paths
from alembic_client.cues.commands import list_program_names, matches_line, split_commands
from alembic_client.cues.moments import Edit
from alembic_client.documents.loaded import is_loaded

BRIEF_RECORDS, PINNED_RECORDS = 10, 20
MAX_TEXT = 200_000
_MAX_LOADED = 100
_STORES = ("decision", "semantic", "procedural")

Projects = Collection[int]
"""The keys of the projects that a session works in, and 0 for what is true everywhere."""


def find_against_command(copy: Copy, projects: Projects, line: str) -> list[Entry]:
    commands = split_commands(line)
    programs = {"", *(name for words in commands for name in list_program_names(words[0]))}
    cues = copy.find_cues("commands", programs, projects)
    keys = {key for key, cue in cues if matches_line(cue, commands)}
    return list(copy.load(keys).values())


def find_against_edit(copy: Copy, projects: Projects, edit: Edit) -> list[tuple[Entry, str]]:
    """The records that an edit goes against, each with the text that does so. Its path is the repository's."""
    added = edit.added[:MAX_TEXT]
    cues = [(key, cue) for key, cue in copy.find_in_text("code", added, projects) if cue in f"{edit.new}\n"]
    entries, found = copy.load(key for key, _ in cues), {}
    for key, cue in cues:
        if applies_to(entries[key], edit.path) and code.adds_text(cue, edit.path, edit.old, edit.new):
            found[key] = entries[key], cue
    # A command that is written into a script or a manual will be run.
    for entry in find_against_command(copy, projects, code.find_script(added, edit.path)):
        if applies_to(entry, edit.path):
            found.setdefault(entry["key"], (entry, ""))
    return list(found.values())


def applies_to(entry: Entry, path: str) -> bool:
    """Whether a record's stopping cues count in this file. In prose they do only if its paths name the file."""
    patterns = entry["when"].get("paths", [])
    if code.is_prose(path):
        names_file = any(paths.names_files(one) and paths.matches_paths([one], path) for one in patterns)
        return names_file and paths.matches_paths(patterns, path)
    return paths.matches_paths(patterns, path)


def find_about_file(copy: Copy, projects: Projects, path: str) -> list[Entry]:
    """The records whose cues are this file's path and no code, the most specific first."""
    lengths = {key: len(cue) for key, cue in copy.find_cues("paths", paths.list_keys(path), projects)}
    entries = [one for one in copy.load(lengths).values() if paths.matches_paths(one["when"]["paths"], path)]
    return sorted(entries, key=lambda one: (-lengths[one["key"]], -one["key"]))


def find_fixes(copy: Copy, projects: Projects, error: str) -> list[Entry]:
    text = error.casefold()
    if len(text) > MAX_TEXT:
        text = text[: MAX_TEXT // 2] + text[-MAX_TEXT // 2 :]
    lengths = {key: len(cue) for key, cue in copy.find_in_text("errors", text, projects) if cue in text}
    return sorted(copy.load(lengths).values(), key=lambda one: -lengths[one["key"]])


def find_bearing(copy: Copy, projects: Projects, request: str) -> Entry | None:
    """The one record that a prompt or a task bears on most, if it clearly bears on any."""
    from alembic_client.cues import words

    parts = words.split_request(request)
    scored = words.score_records(copy, projects, parts)
    if not scored or scored[0][0] < words.FLOOR:
        return None
    score, best = scored[0]
    rivals = [other for other, entry in scored[1:2] if len(parts) > 1 and entry["text"] != best["text"]]
    return None if rivals and score < rivals[0] * words.LEAD else best


def choose_brief(copy: Copy, projects: Projects, folder: str, loaded: str = "") -> list[Entry]:
    """Pinned records, then those that have mattered most, and then the newest of each kind in turn.

    `folder` is where the session works, within the repository. The records about it come too.
    Those that are among the `loaded` words, which the agent has read by itself, stay out.
    """

    def list_best(project: int, shelf: str, count: int) -> list[Entry]:
        found = copy.list_best(project, shelf, count + (_MAX_LOADED if loaded else 0))
        return list(islice((one for one in found if not (loaded and is_loaded(one, loaded))), count))

    own_first = sorted(projects, key=lambda key: key == 0)
    pinned = [one for key in own_first for one in list_best(key, "pinned", PINNED_RECORDS)]
    kinds = [list_best(key, store, BRIEF_RECORDS) for store in _STORES for key in own_first]
    fixes = [one for key in own_first for one in list_best(key, "fix", BRIEF_RECORDS) if one["worth"] > 0]
    local = _list_local(copy, own_first, folder) if folder else []
    local = [one for one in local if not (loaded and is_loaded(one, loaded))]
    in_turn = [one for one in chain(*zip_longest(local, *kinds)) if one]
    by_worth = sorted([*in_turn, *fixes], key=lambda one: -one["worth"])
    return [*pinned[:PINNED_RECORDS], *by_worth[:BRIEF_RECORDS]]


def _list_local(copy: Copy, projects: Sequence[int], folder: str) -> list[Entry]:
    entries = (one for key in projects for one in copy.list_best(key, "local", 200))
    return [one for one in entries if any(paths.is_about(cue, folder) for cue in one["when"]["paths"])]
