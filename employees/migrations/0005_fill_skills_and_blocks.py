"""Link employees to the skills that their files name, and note the pauses that a budget caused."""

from django.apps.registry import Apps
from django.db import migrations


def fill(apps: Apps, editor: object) -> None:
    skills = apps.get_model("skills", "Skill").objects
    for employee in apps.get_model("employees", "Employee").objects.all():
        employee.skills.set(skills.filter(name__in=employee.file["skills"]))
    paused = apps.get_model("employees", "Schedule").objects.filter(paused_by="")
    paused.filter(pause_reason__regex="budget is spent|no API key|no known price|You are a viewer").update(
        was_blocked=True
    )


class Migration(migrations.Migration):
    dependencies = [("employees", "0004_skills_and_blocks")]
    operations = [migrations.RunPython(fill)]
