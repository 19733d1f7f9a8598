from django.db import models
from django.urls import reverse

from foundation.db import Sql


class Project(models.Model):
    name = models.CharField(max_length=200)
    first_commit = models.CharField(
        max_length=64, blank=True, default="", help_text="That of its repository."
    )
    apart_from = models.JSONField(
        default=list, help_text="The keys of the projects that a person said it is not."
    )
    merged_into = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="Where its page's address now leads."
    )

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])


class ProjectName(models.Model):
    """Every name that a project has had, so that imports and bindings still find it after a rename or a merge.

    Several projects have one key if it was given a new name that only some spaces know.
    """

    key = models.CharField(max_length=600, help_text="The name, with its case folded.")
    project = models.ForeignKey(Project, models.CASCADE, related_name="names")
    is_private = models.BooleanField(default=False, help_text="Not all who see the project knew this name.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "project"], name="project_name_once")]


class Placement(models.Model):
    """A record's project. A session's turns have none of these, and go by their session."""

    record = models.OneToOneField(
        "memory.Record", models.DO_NOTHING, primary_key=True, related_name="placement"
    )
    project = models.ForeignKey(
        Project, models.PROTECT, null=True, help_text="Null if it is true everywhere."
    )
    session = models.ForeignKey(
        "memory.Session",
        models.PROTECT,
        null=True,
        help_text="Whose project it follows, until a person chooses.",
    )
    # What undoing the verdict that chose its project gives back.
    followed_session = models.BooleanField(null=True, help_text="Null unless a verdict chose its project.")
    former_project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="former_placements")
    # The record's own, so that a dry run can count a space's placements without reading its records.
    space = models.CharField(db_column="agent", max_length=64)
    store = models.CharField(max_length=10)

    class Meta:
        indexes = [models.Index(fields=["space", "store", "project"], name="placement_by_space")]


_PROJECT = """COALESCE(
    CASE WHEN {store} || '' = 'transcript' AND {session} <> '' THEN (
        SELECT repository_id FROM memory_session AS its WHERE its.agent = {space} AND its.ident = {session}
    ) ELSE (SELECT project_id FROM memory_placement WHERE record_id = {id}) END, 0
)"""
_COLUMNS = ("id", "space", "store", "session")


def project_key(path: str = "") -> Sql:
    """Return SQL for the project key of the record at `path`, which is 0 if it has no project."""
    return Sql(_PROJECT, models.BigIntegerField(), **{column: path + column for column in _COLUMNS})


def project_name() -> Sql:
    sql = f"COALESCE((SELECT name FROM memory_project AS named WHERE named.id = {_PROJECT}), '')"
    return Sql(sql, models.CharField(), **{column: column for column in _COLUMNS})
