"""Asking the database each question once, while one page is read."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
Answer = TypeVar("Answer")

_answers: ContextVar[dict[Hashable, Any] | None] = ContextVar("answers", default=None)


@contextmanager
def one_reading() -> Iterator[None]:
    """A short stretch of work that changes nothing, in which the `once_per_reading` functions keep their answers."""
    outer = _answers.get()
    token = _answers.set({} if outer is None else outer)
    try:
        yield
    finally:
        _answers.reset(token)


def once_per_reading(function: Callable[P, Answer]) -> Callable[P, Answer]:
    """Keep a function's answers, which nobody may change, until `one_reading` ends. Outside one, none is kept."""

    @wraps(function)
    def ask(*arguments: P.args, **options: P.kwargs) -> Answer:
        if (answers := _answers.get()) is None:
            return function(*arguments, **options)
        if (question := (function, arguments, *options.items())) not in answers:
            answers[question] = function(*arguments, **options)
        answer: Answer = answers[question]
        return answer

    return ask
