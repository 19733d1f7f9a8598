from django.db import models
from django.urls import reverse
from django.utils import timezone

from foundation.core.tokens import estimate_tokens
from skills.core import MAX_NAME_LENGTH


class Skill(models.Model):
    """What a listing shows. The body lies in the versions, so no listing can load it."""

    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    description = models.TextField()
    category = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=0, help_text="The number of its latest version.")
    digest = models.CharField(max_length=64, help_text="Of the latest version's files.")
    tokens = models.PositiveIntegerField(default=0, help_text="What its body adds to a prompt, estimated.")
    is_example = models.BooleanField(default=False)

    def get_absolute_url(self) -> str:
        return reverse("skill", args=[self.pk])


class SkillVersion(models.Model):
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    description = models.TextField()
    fields = models.JSONField(help_text="The header's other fields.")
    body = models.TextField()
    source = models.TextField(help_text="The whole SKILL.md, which is what an export writes.")
    author = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "number"], name="skill_version_number")]

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.body)


class SkillFile(models.Model):
    version = models.ForeignKey(SkillVersion, models.CASCADE, related_name="files")
    path = models.TextField()
    size = models.PositiveIntegerField()
    executable = models.BooleanField(default=False)
    content = models.BinaryField()
