"""An action is something that the assistant did. It belongs to the latest turn before it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from alembic_client.terms import held_terms
from alembic_client.text import shorten

MAX_TOOL, MAX_INPUT, MAX_DESCRIPTION, MAX_ERROR = 100, 2000, 200, 500
MAX_PER_TURN = 2**13
SHOWN_IN_RESULTS = 3
_MEANING, _UNRELATED = 20, 0.2

# Looking around and keeping lists, by each agent's names for them, in lower case and without underscores.
_ROUTINE = frozenset(
    """
    read readfile readmanyfiles view viewimage notebookread ls list listdir listdirectory glob find grep rg
    grepsearch searchfiles searchfilecontent todo todoread todowrite writetodos updatetodo updateplan updatetopic
    taskcreate taskupdate tasklist taskget taskoutput taskstop bashoutput readbash killshell killbash writestdin
    wait toolsearch enterplanmode reportintent askuserquestion requestuserinput askuser question clarify
    """.split()  # noqa: SIM905
)
# It opens with the slash, and only then looks behind, so that the search can skip to each slash.
_LONG_PATH = re.compile(r"/(?<![\w:/.]/)[\w.@+-]++(?:/[\w.@+-]++)+?((?:/[\w.@+-]++){3})(?![\w/.@+-])")
# In the search index, actions come after every record, and an action's key says whose it is.
FIRST_ENTRY = 2**56


def entry_of(turn: int, number: int) -> int:
    return FIRST_ENTRY + turn * MAX_PER_TURN + number


def record_of(entry: int) -> int:
    return entry if entry < FIRST_ENTRY else (entry - FIRST_ENTRY) // MAX_PER_TURN


@dataclass(slots=True)
class Action:
    """What is kept of an action."""

    tool: str
    input: str = ""
    description: str = ""
    """The assistant's own word on what it is for."""
    failed: bool = False
    error: str = ""
    commits: tuple[str, ...] = ()
    """Those that it made, as git abbreviated them."""

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as a tuple, which is several times quicker than the default."""
        return Action, (self.tool, self.input, self.description, self.failed, self.error, self.commits)

    @property
    def size(self) -> int:
        return len(self.tool) + len(self.input) + len(self.description) + len(self.error)

    @property
    def is_telling(self) -> bool:
        """Say whether anyone would search for it."""
        return self.failed or (bool(self.input) and self.tool.lower().replace("_", "") not in _ROUTINE)

    @property
    def text(self) -> str:
        """Return what a claim can quote."""
        return f"{self.input}\n{self.error}".strip()

    @property
    def line(self) -> str:
        """Return the action as one line for a terminal."""
        call = shorten(f"{self.tool} {self.input}", 200)
        return f"{call} [failed: {shorten(self.error, 200)}]" if self.failed else call

    @property
    def words(self) -> str:
        """Return the words to search by. A path's upper folders are the same in every action, so are left out."""
        return _LONG_PATH.sub(r"\1", f"{self.description}\n{self.tool} {self.input}\n{self.error}").strip()


def choose_best(
    turns: Sequence[Sequence[Action]], terms: Collection[str], cosines: Sequence[Mapping[int, float]]
) -> list[list[int]]:
    """Return the places of each turn's best matching actions. A term counts for more where fewer hold it."""
    held = [[held_terms(deed.words).intersection(terms) for deed in deeds] for deeds in turns]
    counts = Counter(term for turn in held for found in turn for term in found)
    size = sum(map(len, held))

    def best(turn: list[set[str]], near: Mapping[int, float]) -> list[int]:
        scores = [
            math.fsum(math.log(1 + size / counts[term]) for term in found)
            + _MEANING * max(near.get(place, 0) - _UNRELATED, 0)
            for place, found in enumerate(turn)
        ]
        return sorted(filter(scores.__getitem__, range(len(turn))), key=lambda place: -scores[place])

    return [best(turn, near)[:SHOWN_IN_RESULTS] for turn, near in zip(held, cosines, strict=True)]
