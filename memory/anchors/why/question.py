"""The place in the code that someone asks about."""

import posixpath
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from foundation.core.validation import Filled, Strict
from memory.core.parsing import Commit


def _tidy_path(given: str) -> str:
    path = posixpath.normpath(given.strip().replace("\\", "/"))
    if re.match(r"/|[a-zA-Z]:/|\.\.?(?:/|$)", path):
        raise ValueError("must be a file's path from the top of its repository, such as src/app.py")
    return path


FilePath = Annotated[Filled, Field(max_length=1000), AfterValidator(_tidy_path)]
Name = Annotated[Filled, Field(max_length=200)]


class WhyQuestion(Strict):
    path: FilePath = Field(description="The file, from the top of its repository.")
    former: list[FilePath] = Field([], max_length=20, description="The paths that it had before.")
    names: list[Name] = Field([], max_length=20, description="The definitions that hold the line.")
    commit: Commit | Literal[""] = Field("", description="The commit that last changed the line.")

    @property
    def paths(self) -> list[str]:
        return [self.path, *self.former]

    def is_blamed(self, commit: str) -> bool:
        """Whether this commit last changed the line. Either hash may be abbreviated."""
        return bool(self.commit) and (self.commit.startswith(commit) or commit.startswith(self.commit))
