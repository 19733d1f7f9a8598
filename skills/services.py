"""Listing, viewing and removing skills."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator

from django.db.models import F, Q, QuerySet

from alembic_client.errors import Conflict, Invalid, NotFound
from alembic_client.text import clean, quoted, suggest
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import exclusive, scan
from skills.models import Skill, SkillFile, SkillVersion


def list_skills(query: str = "") -> QuerySet[Skill]:
    skills = Skill.objects.order_by("name")
    for word in clean(query)[:1000].split()[:10]:
        skills = skills.filter(
            Q(name__icontains=word) | Q(description__icontains=word) | Q(category__icontains=word)
        )
    return skills


def get_skill(name: str) -> Skill:
    skill = Skill.objects.filter(name=clean(name)).first()
    if skill is None:
        raise NotFound(_unknown(name))
    return skill


def get_version(skill: Skill, number: int | None = None) -> SkillVersion:
    version = skill.versions.filter(number=skill.version if number is None else number).first()
    if version is None:
        raise NotFound(f"{quoted(skill.name)} has no version {number}. Its latest is {skill.version}.")
    return version


def list_versions(skill: Skill) -> QuerySet[SkillVersion]:
    return skill.versions.only("skill", "number", "author", "created_at").order_by("-number")


def list_files(version: SkillVersion) -> QuerySet[SkillFile]:
    return version.files.defer("content").order_by("path")


def get_file(version: SkillVersion, path: str) -> SkillFile:
    file = version.files.filter(path=clean(path)).first()
    if file is None:
        raise NotFound(f"This skill has no file {quoted(path)}.")
    return file


def latest_versions() -> QuerySet[SkillVersion]:
    return SkillVersion.objects.filter(number=F("skill__version"))


def read_skill_texts() -> Iterator[tuple[int, str]]:
    """Yield every version's SKILL.md and other files as text, each with its skill's key."""
    yield from scan(SkillVersion.objects.values_list("skill", "source"), 25)
    for key, content in scan(SkillFile.objects.values_list("version__skill", "content"), 5):
        data = bytes(content)
        is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        yield key, data.decode("utf-16" if is_wide else "utf-8", errors="replace")


def require_skills(names: Iterable[str]) -> None:
    wanted = list(names)
    known = set(Skill.objects.filter(name__in=wanted).values_list("name", flat=True))
    if unknown := [name for name in wanted if name not in known]:
        others = f" Also unknown: {', '.join(map(quoted, unknown[1:10]))}." if unknown[1:] else ""
        raise Invalid(_unknown(unknown[0]) + others, field="skills")


def remove_skill(*, actor: Actor, name: str, version: int | None = None) -> None:
    """Remove a skill with all its versions and files. `version` is the latest that the person saw."""
    actor.require(Role.MEMBER, "remove skills")
    with exclusive("skills"), exclusive("employees"):
        skill = get_skill(name)
        if users := list(skill.employees.order_by("slug").values_list("slug", flat=True)):
            raise Conflict(
                f"{quoted(skill.name)} is used by {', '.join(users)}. Edit them to take it out first."
            )
        if version not in (None, skill.version):
            raise Conflict(
                f"Someone has imported version {skill.version} since you looked, so nothing was removed."
            )
        skill.delete()


def load_bodies(names: Iterable[str]) -> dict[str, str]:
    return dict(latest_versions().filter(skill__name__in=list(names)).values_list("skill__name", "body"))


def _unknown(name: str) -> str:
    advice = suggest(name, Skill.objects.values_list("name", flat=True)) or " Import it first."
    return f"Unknown skill {quoted(name)}.{advice}"
