from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_MAX_WORDS, _MAX_LENGTH = 100_000, 60


class _Memo(dict[str, T]):
    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, word: str) -> T:
        if len(self) > _MAX_WORDS:
            self.clear()
        result = self._function(word)
        if len(word) < _MAX_LENGTH:
            self[word] = result
        return result


def by_word(function: Callable[[str], T]) -> Callable[[str], T]:
    """Cache a function of one word. Unlike `lru_cache`, this is bounded in bytes and costs one look-up."""
    return _Memo(function).__getitem__
