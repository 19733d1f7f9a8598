from typing import Any

from typing_extensions import TypedDict

from skills.models import Skill, SkillVersion
from skills.services import list_files


class SkillOut(TypedDict):
    name: str
    description: str
    category: str
    version: int
    tokens: int
    example: bool


class FileOut(TypedDict):
    path: str
    size: int


class WholeSkillOut(SkillOut):
    fields: dict[str, Any]
    body: str
    files: list[FileOut]


def skill_out(skill: Skill) -> SkillOut:
    return {
        "name": skill.name,
        "description": skill.description,
        "category": skill.category,
        "version": skill.version,
        "tokens": skill.tokens,
        "example": skill.is_example,
    }


def whole_skill_out(version: SkillVersion) -> WholeSkillOut:
    return {
        **skill_out(version.skill),
        "description": version.description,
        "version": version.number,
        "tokens": version.tokens,
        "fields": version.fields,
        "body": version.body,
        "files": [{"path": file.path, "size": file.size} for file in list_files(version)],
    }
