"""Importing and exporting skill folders."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace

from typing_extensions import TypedDict

from alembic_client.errors import Invalid, Problem, problem
from alembic_client.files.exports import Output
from alembic_client.files.inputs import File
from alembic_client.progress import Progress, no_progress
from alembic_client.text import quoted, storable
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.core.tokens import estimate_tokens
from foundation.db import exclusive, scan
from skills.core.discovery import Discovery, FoundSkill, SupportFile
from skills.models import Skill, SkillFile
from skills.services import latest_versions
from skills.signals import skill_changed


class ImportedSkill(TypedDict):
    name: str
    description: str
    category: str
    path: str
    files: int
    change: str
    removed_files: list[str]


class SkillReport(TypedDict):
    written: bool
    skills: list[ImportedSkill]
    new: int
    updated: int
    problems: list[Problem]
    warnings: list[Problem]
    versions: dict[str, str]


def import_skills(
    *,
    actor: Actor,
    files: Iterable[File],
    write: bool,
    progress: Progress = no_progress,
    is_example: bool = False,
    previewed: Mapping[str, str] | None = None,
) -> SkillReport:
    actor.require(Role.MEMBER, "import")
    discovery = Discovery(files)
    if not (len(discovery) or discovery.problems or discovery.warnings):
        raise Invalid("No SKILL.md was found there. Give a folder, or a zip, that holds skill folders.")
    skills: list[ImportedSkill] = []
    versions = {}
    for found in discovery:
        progress(len(skills), len(discovery), found.text.name)
        with exclusive("skills") if write else nullcontext():
            skill = Skill.objects.filter(name=found.text.name).first() or Skill(name=found.text.name)
            stored = SkillFile.objects.filter(version__in=latest_versions().filter(skill__name=skill.name))
            if found.is_bare:
                found = replace(
                    found, files=[SupportFile(f.path, bytes(f.content), f.executable) for f in stored]
                )
            removed = sorted(set(stored.values_list("path", flat=True)) - {file.path for file in found.files})
            if skill.digest == found.digest:
                change = "unchanged"
            elif skill.pk:
                change = "updated"
            else:
                change = "new"
            if is_example and change == "updated":  # The team's own skill has this name.
                continue
            if (
                previewed is not None
                and change != "unchanged"
                and previewed.get(skill.name, "") != skill.digest
            ):
                reason = (
                    f"Someone has changed {quoted(skill.name)} since your preview, so yours was not imported."
                )
                discovery.problems.append(problem(found.path, f"{reason} Upload it again to replace theirs."))
                continue
            versions[skill.name] = skill.digest
            if write and change != "unchanged":
                _save(skill, found, actor, is_example)
        skills.append(
            {
                "name": skill.name,
                "description": found.text.description,
                "category": found.category,
                "path": found.path,
                "files": len(found.files),
                "change": change,
                "removed_files": removed,
            }
        )
    changes = [skill["change"] for skill in skills]
    return {
        "written": write,
        "skills": skills,
        "new": changes.count("new"),
        "updated": changes.count("updated"),
        "problems": discovery.problems,
        "warnings": discovery.warnings,
        "versions": versions,
    }


def _save(skill: Skill, found: FoundSkill, actor: Actor, is_example: bool) -> None:
    skill.description = found.text.description
    skill.category = found.category or skill.category  # Importing one skill's own folder shows no category.
    skill.version += 1
    skill.digest = found.digest
    skill.tokens = estimate_tokens(found.text.body)
    skill.is_example = is_example
    skill.save()
    version = skill.versions.create(
        number=skill.version,
        description=found.text.description,
        fields=storable(found.text.fields),
        body=found.text.body,
        source=found.source,
        author=actor.name,
    )
    SkillFile.objects.bulk_create(
        SkillFile(
            version=version, path=f.path, size=len(f.content), executable=f.executable, content=f.content
        )
        for f in found.files
    )
    skill_changed.send(Skill, skill=skill, actor=actor)


def export_skills() -> Iterator[Output]:
    """Yield the files of each skill's latest version, in its category's folder.

    Importing the result changes nothing.
    """
    taken: set[str] = set()
    for version in scan(latest_versions().select_related("skill").defer("body").order_by("pk"), 20):
        skill = version.skill
        folder = "/".join(_folder_name(part) for part in (*skill.category.split("/"), skill.name) if part)
        if folder.casefold() in taken:
            folder += f"-{skill.pk}"
        taken.add(folder.casefold())
        yield Output(f"{folder}/SKILL.md", [version.source.encode()])
        for file in version.files.order_by("path"):
            yield Output(f"{folder}/{file.path}", [bytes(file.content)], file.executable)


def _folder_name(name: str) -> str:
    """Return a skill's name in a form that is safe for a folder.

    A name is whatever a header says, so it may not be fit for a path.
    """
    return re.sub(r'^\.|[/\\:*?"<>|]|[. ]$', "_", name.encode()[:200].decode(errors="ignore"))
