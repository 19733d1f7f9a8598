from alembic_client.errors import Problem, problem
from alembic_client.text import counted

MAX_PER_FILE = 100


class Problems:
    """An import's problems. A file of a million bad lines gives the first hundred, and a count of the rest."""

    def __init__(self) -> None:
        self._listed: list[Problem] = []
        self._counts: dict[str, int] = {}

    def add(self, found: Problem) -> None:
        count = self._counts[found["path"]] = self._counts.get(found["path"], 0) + 1
        if count <= MAX_PER_FILE:
            self._listed.append(found)

    def listed(self) -> list[Problem]:
        return self._listed + [
            problem(path, f"It has {counted(count - MAX_PER_FILE, 'more problem')}, not listed.")
            for path, count in self._counts.items()
            if count > MAX_PER_FILE
        ]
