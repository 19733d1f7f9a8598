"""How a call can fail, sorted by the one thing that matters: whether it may have cost money."""


class NotBilled(Exception):
    """The request never left, or the provider turned it away."""

    def __init__(self, message: str, *, transient: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after


class MaybeBilled(Exception):
    """The provider may have started work. Such a call is never sent again by itself."""
