from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone


class Role(models.TextChoices):
    """A person's role. The roles are in rising order: each can do all that the one before it can."""

    VIEWER = "viewer"
    MEMBER = "member"
    ADMIN = "admin"


class Scope(models.TextChoices):
    FULL = "full", "Everything that you can do"
    AGENT = "agent", "A coding agent: read through tools, and propose"
    CAPTURE = "capture", "Only sending history"
    LAPTOP = "laptop", "A connected laptop: read, propose, send history and distil"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(name__iexact=(username or "")[:100])


class User(AbstractBaseUser):
    name = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=10, choices=Role)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    times_disabled = models.PositiveIntegerField(default=0)
    times_unlinked = models.PositiveIntegerField(default=0)

    objects = UserManager()

    USERNAME_FIELD = "name"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="user_name_any_case")]

    def get_session_auth_hash(self) -> str:
        """Return the hash that a person's sign-ins depend on.

        A sign-in lasts while this stays the same, so enabling a person again revives none.
        """
        endings = self.times_disabled + self.times_unlinked
        return super().get_session_auth_hash() + (f"-{endings}" if endings else "")

    @property
    def identity(self) -> "Identity | None":
        return next((one for one in self.identities.all() if one.is_linked), None)

    @property
    def has_joined(self) -> bool:
        return self.has_usable_password() or self.identity is not None

    @property
    def open_link(self) -> "Invitation | None":
        return next((one for one in self.invitations.all() if one.expires_at > timezone.now()), None)


class Identity(models.Model):
    """An account at an identity provider. It is kept when unlinked, so that it can't join afresh by its domain."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    email = models.CharField(max_length=254, blank=True, help_text="Only to show. Nobody is found by it.")
    is_linked = models.BooleanField(default=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="identity_once"),
            models.UniqueConstraint(
                fields=["user"], condition=models.Q(is_linked=True), name="one_identity_each"
            ),
        ]


class AllowedDomain(models.Model):
    """Anyone with a verified address at exactly this domain may join."""

    name = models.CharField(max_length=253, unique=True)
    role = models.CharField(max_length=10, choices=Role)


class PasswordsOff(models.Model):
    """A marker that passwords are turned off.

    While there is a row and single sign-on is set up, no password signs anyone in.
    """

    author = models.CharField(max_length=64)


class Credential(models.Model):
    """A token or a link. Whoever made it may have kept a copy."""

    makers = models.JSONField(
        default=list, help_text="Who made it, and then who made the token that they used. Empty if unknown."
    )

    class Meta:
        abstract = True

    @property
    def made_by(self) -> str | None:
        return self.makers[0] if self.makers else None


class Invitation(Credential):
    """A one-time link. With a user it sets their password or identity; without, it creates the first admin."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    is_rescue = models.BooleanField(
        default=False, help_text="It signs its person in while passwords are off."
    )


class RenewedLink(models.Model):
    """A note that somebody made a new sign-in link for a person.

    Whoever makes another person's link could sign in as them, so the members of their spaces are told.
    """

    user = models.ForeignKey(User, models.CASCADE, related_name="renewed_links")
    author = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)


class Token(Credential):
    """An API token, which acts with its owner's present role. Only its digest is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.FULL)
    employee = models.CharField(
        max_length=64, blank=True, help_text="The only one that an agent's token opens."
    )
    is_borrowed = models.BooleanField(default=False, help_text="Somebody else made it in its owner's name.")
    prefix = models.CharField(max_length=12)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)
    client_version = models.CharField(
        max_length=20, blank=True, default="", help_text="That of the Alembic that last used it, if one said."
    )
    revoked_at = models.DateTimeField(null=True)


class SignInAttempt(models.Model):
    """An attempt that has not succeeded. The name is a digest, as people type passwords there too."""

    name_digest = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)


class AuditEntry(models.Model):
    """A line of the audit log. The database refuses to change or delete one, so it holds only names and counts."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=64)
    action = models.CharField(max_length=40, help_text="Its area, a dot and a verb, such as `token.created`.")
    subject = models.CharField(max_length=300)

    class Meta:
        db_table = "accounts_audit"
        indexes = [models.Index(fields=["at", "id"], name="audit_newest")]
