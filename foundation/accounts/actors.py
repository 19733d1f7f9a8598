from dataclasses import dataclass

from alembic_client.errors import Forbidden
from foundation.accounts.models import Role, Scope, User


@dataclass(frozen=True)
class Actor:
    """The person, or the command line, that asks a service for something."""

    name: str
    role: str
    user_id: int | None = None
    scope: str = Scope.FULL
    employee: str = ""
    is_active: bool = True
    is_borrowed: bool = False
    """By a token that somebody else made in this person's name, which opens no private space."""
    company: frozenset[int] = frozenset()
    """The other people in a chat. A private space is reached only if all of them are its members too."""
    lenders: tuple[str, ...] = ()
    """The makers of the borrowed token that this person acts by."""

    @classmethod
    def of(cls, user: User) -> "Actor":
        return cls(user.name, user.role if user.is_active else Role.VIEWER, user.pk, is_active=user.is_active)

    @property
    def is_member(self) -> bool:
        return self.has(Role.MEMBER)

    @property
    def is_admin(self) -> bool:
        return self.has(Role.ADMIN)

    @property
    def is_command_line(self) -> bool:
        return self.name == COMMAND_LINE.name

    @property
    def as_makers(self) -> list[str]:
        """The names that go on a token or a link that this actor makes, so that it ends with any of them."""
        return list(dict.fromkeys([self.name, *self.lenders]))

    def has(self, role: Role) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)

    def require(self, role: Role, action: str, *, field: str = "") -> None:
        if not self.is_active:
            raise Forbidden(f"{self.name} has been disabled, and can no longer {action}.")
        if not self.has(role):
            who = "an admin" if role == Role.ADMIN else "a member or an admin"
            raise Forbidden(f"Only {who} can {action}. You are a {self.role}; ask an admin.", field=field)


# No person's name has a space in it, so nobody can pass for this.
COMMAND_LINE = Actor("command line", Role.ADMIN)

ANYONE = Actor("anyone signed in", Role.VIEWER)
"""Who asks when a read names nobody."""
