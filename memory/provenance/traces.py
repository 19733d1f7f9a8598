"""Where a turn's write-back or proposal goes: as private as what the turn saw, and true only where that was."""

from collections.abc import Collection

from alembic_client.projects import UNKNOWN_PROJECT
from foundation.db import any_of
from memory.access import find_narrowest, is_within, private_spaces, require_writable
from memory.core.lineage import Background
from memory.models import Record
from memory.recall import Binding
from memory.spaces.services import create_own_space


def choose_space(usual: str, background: Background) -> str:
    """Return the space for a write-back.

    It is the usual one, unless that is open and the turn saw private text. Its bases hide it from a wider one.
    """
    return find_narrowest([usual]) or find_narrowest(background.spaces) or usual


def choose_proposal_space(binding: Binding, employee: str, background: Background) -> str:
    """Return the space for a coding agent's proposal.

    A coding agent's earlier searches are not known here, so it may have read any private space in its reach.
    """
    reached = {*background.spaces, *private_spaces().intersection(binding.spaces)}
    if not reached:
        return employee if employee in binding.spaces else binding.spaces[0]
    if (space := find_narrowest(reached)) and is_within(space, reached):
        return require_writable(binding.actor, space)
    return create_own_space(actor=binding.actor).name


def choose_project(binding: Binding, seen: Collection[int]) -> str:
    """Return the question's project, or else the only project that was bound or seen."""
    if binding.asked_in == UNKNOWN_PROJECT:
        return ""
    records = Record.objects.visible_to(binding.actor).with_status().filter(pk__in=any_of(seen))
    projects = (
        binding.projects if len(binding.projects) == 1 else {one.project for one in records.only("pk")} - {""}
    )
    return binding.asked_in or (next(iter(projects)) if len(projects) == 1 else "")
