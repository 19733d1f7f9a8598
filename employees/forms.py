import re
from typing import Any

from django import forms
from django.conf import settings
from django.core import signing
from pydantic.alias_generators import to_snake

from alembic_client.names import DEFAULT_SPACE
from alembic_client.text import unify_line_ends
from employees.core.definition import Definition, Limits, ScheduleDeclaration
from employees.core.steps import MAX_STEPS
from employees.dryrun import DryRun
from employees.models import Employee
from employees.transfer import Format
from foundation.core.validation import validate
from foundation.gateway.catalogue import suggest_model
from foundation.gateway.forms import ConsentForm
from foundation.gateway.messages import EFFORTS
from foundation.web.forms import Form, LongText, clean_name
from memory.core.records import Store
from memory.projects.forms import ProjectForm

# Where a refusal of a definition's key is shown.
FIELDS_BY_KEY = {
    "soul.name": "name",
    "soul.identity": "identity",
    "soul.modelPreferences.primary": "primary",
    "soul.modelPreferences.fallback": "fallback",
    "soul.modelPreferences.effort": "effort",
    "skills": "skills",
    "memory.stores": "stores",
    "memory.agents": "agents",
    "memory.projects": "projects",
    "limits.maxOutputTokens": "max_output_tokens",
    "limits.memoryTokens": "memory_tokens",
    "limits.compactAtTokens": "compact_at_tokens",
    "limits.monthlyBudgetUsd": "monthly_budget_usd",
    "connectors": "connectors",
}


class Picker(forms.MultipleChoiceField):
    """Checkboxes that leave it to the service to say what is unknown."""

    widget = forms.CheckboxSelectMultiple

    def valid_value(self, value: str) -> bool:
        return True


def _model_field(label: str, help_text: str) -> forms.CharField:
    widget = forms.TextInput({"list": "models", "autocomplete": "off"})
    return forms.CharField(required=False, label=label, help_text=help_text, widget=widget)


class ScheduleForm(Form):
    cron = forms.CharField(widget=forms.TextInput({"placeholder": "0 9 * * 1"}))
    timezone = forms.CharField(
        required=False, label="Time zone", widget=forms.TextInput({"placeholder": "UTC"})
    )
    goal = LongText(rows=1)
    online = forms.BooleanField(
        required=False, label="Online: pay for each run. You see the monthly cost first."
    )
    tools = forms.BooleanField(required=False, label="With tools")
    max_steps = forms.IntegerField(
        required=False, label="With tools, most steps", widget=forms.NumberInput({"placeholder": MAX_STEPS})
    )
    max_usd = forms.DecimalField(required=False, label="With tools, most dollars a run")
    deliver = forms.CharField(required=False, label="Webhook for its result")


ScheduleFormSet = forms.formset_factory(ScheduleForm, can_delete=True, can_delete_extra=False, max_num=50)


class EmployeeForm(Form):
    max_monthly_usd = forms.DecimalField(required=False, widget=forms.HiddenInput)
    based_on = forms.IntegerField(widget=forms.HiddenInput, initial=0)
    id = forms.CharField(
        help_text="Such as release-manager. It names the employee's own space, and can't change."
    )
    name = forms.CharField(required=False)
    identity = LongText(rows=6, help_text="The opening of its system prompt: who it is and how it works.")
    primary = _model_field(
        "Model", "Choose from the list, or type a name. It may start with openai:, bedrock: or vertex:."
    )
    fallback = _model_field("Fallback model", "Used when no model is named.")
    effort = forms.ChoiceField(
        required=False,
        choices=[("", "The model's default"), *((one, one) for one in EFFORTS)],
        help_text="How long it may think. Less is cheaper and quicker.",
    )
    skills = Picker(required=False)
    stores = Picker(required=False, choices=[(store, store) for store in Store], label="Stores it can read")
    own_memory = forms.BooleanField(required=False, initial=True, label="Its own")
    agents = Picker(required=False)
    projects = Picker(required=False, label="Only in these projects, if you tick any")
    include_pending = forms.BooleanField(required=False, label="Include unreviewed records, labelled as such")
    max_output_tokens = forms.IntegerField(
        required=False,
        initial=Limits().max_output_tokens,
        label="Longest reply, in tokens",
        help_text="Thinking counts too.",
    )
    memory_tokens = forms.IntegerField(
        required=False, initial=Limits().memory_tokens, label="Memory budget, in tokens"
    )
    compact_at_tokens = forms.IntegerField(
        required=False, label="Compact chats at, in tokens", help_text="Default: from the model's window."
    )
    monthly_budget_usd = forms.DecimalField(
        required=False, label="Monthly budget, in dollars", help_text="Admins only."
    )
    connectors = LongText(
        required=False,
        rows=2,
        help_text="One name per line. Admins only. A name gives tools once it is registered under Connectors.",
    )
    schedule = forms.Field(required=False, widget=forms.HiddenInput)  # Holds the refusals of `schedules`.

    def __init__(
        self,
        *args: Any,
        employee: Employee | None,
        spaces: list[str],
        projects: list[str],
        is_admin: bool,
        **kwargs: Any,
    ) -> None:
        self.before = employee.definition if employee else None
        super().__init__(*args, initial=_initial(employee) if employee else {}, **kwargs)
        self.schedules = ScheduleFormSet(
            self.data if self.is_bound else None,
            initial=[dict(schedule) for schedule in self.before.schedule] if self.before else [],
            prefix="schedule",
        )
        self.fields["id"].disabled = employee is not None
        self.fields["monthly_budget_usd"].disabled = self.fields["connectors"].disabled = not is_admin
        # With no model anywhere, a new hire could not even make a dry run.
        self.default_model = "" if employee or settings.FALLBACK_MODEL else suggest_model("sonnet")
        self.fields["primary"].widget.attrs["placeholder"] = self.default_model or settings.FALLBACK_MODEL
        if self.default_model:
            self.fields["primary"].help_text += f" Left empty, it is {self.default_model}."
        others = sorted({DEFAULT_SPACE, *spaces, *self.initial.get("agents", ())} - {self.initial.get("id")})
        self.fields["agents"].choices = [(space, space) for space in others]  # type: ignore[attr-defined]

        named = sorted({*projects, *(self.initial.get("projects") or ())})
        self.fields["projects"].choices = [(name, name) for name in named]  # type: ignore[attr-defined]

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.schedules.is_valid()])

    def clean_id(self) -> str:
        """Check the id here, or its fault would be reported again for the memory that it names."""
        return clean_name(self, "id")

    @property
    def deleted_schedules(self) -> list[ScheduleDeclaration]:
        before = self.before.schedule if self.before else []
        return [
            one for one, row in zip(before, self.schedules, strict=False) if row.cleaned_data.get("DELETE")
        ]

    @property
    def _kept_schedules(self) -> list[ScheduleForm]:
        return [row for row in self.schedules if row.cleaned_data and not row.cleaned_data.get("DELETE")]

    def show_refusal(self, field: str, reason: str) -> None:
        if place := re.fullmatch(r"schedule\.(\d+)\.(\w+)", field):
            self._kept_schedules[int(place[1])].show_refusal(to_snake(place[2]), reason)
        else:
            super().show_refusal(field, reason)

    def to_definition(self) -> Definition:
        given, before = self.cleaned_data, self.before
        spaces = [given["id"], *given["agents"]] if given["own_memory"] else given["agents"]
        # A file can say more about a connector than its name, and the form must not lose that.
        declared = {connector.name: connector for connector in before.connectors} if before else {}
        names = [name.strip() for name in given["connectors"].split("\n") if name.strip()]
        unchanged = before is not None and "connectors" not in self.changed_data
        file = {
            "id": given["id"],
            "soul": {
                "name": _unless_untouched(given["name"], self.initial.get("name")),
                "identity": _unless_untouched(given["identity"], self.initial.get("identity")),
                "modelPreferences": {
                    "primary": given["primary"] or ("" if given["fallback"] else self.default_model),
                    "fallback": given["fallback"],
                    "effort": given["effort"],
                },
            },
            "skills": _in_order(given["skills"], before.skills if before else []),
            "memory": {
                "stores": _in_order(given["stores"], before.memory.stores if before else []),
                "agents": _in_order(spaces, before.memory.agents if before else []),
                "includePending": given["include_pending"],
                "projects": _in_order(given["projects"], (before and before.memory.projects) or []) or None,
            },
            "limits": {
                "maxOutputTokens": given["max_output_tokens"],
                "memoryTokens": given["memory_tokens"],
                "compactAtTokens": given["compact_at_tokens"],
                "monthlyBudgetUsd": given["monthly_budget_usd"],
            },
            "connectors": before.connectors if before and unchanged else [declared.get(n, n) for n in names],
            "schedule": [
                {
                    "cron": row["cron"],
                    "timezone": row["timezone"] or None,
                    "goal": _unless_untouched(row["goal"], earlier.get("goal")),
                    "online": row["online"],
                    "tools": row["tools"],
                    "maxSteps": row["max_steps"],
                    "maxUsd": row["max_usd"],
                    "deliver": _unless_untouched(row["deliver"], earlier.get("deliver")),
                }
                for row, earlier in ((form.cleaned_data, form.initial) for form in self._kept_schedules)
            ],
        }
        return validate(Definition, file)


def _initial(employee: Employee) -> dict[str, Any]:
    definition = employee.definition
    return {
        **dict(definition.soul),
        **dict(definition.soul.model_preferences),
        **dict(definition.memory),
        **dict(definition.limits),
        "based_on": employee.version,
        "id": definition.id,
        "skills": definition.skills,
        "own_memory": definition.id in definition.memory.agents,
        "connectors": "\n".join(connector.name for connector in definition.connectors),
    }


def _unless_untouched(typed: str, earlier: str | None) -> str:
    """Return the file's own text where a form has only trimmed it or changed its line ends."""
    return earlier if earlier is not None and typed == unify_line_ends(earlier).strip() else typed


def _in_order(chosen: list[str], earlier: list[Any]) -> list[str]:
    """Put ticked values in the file's order and not the page's, which keeps the prompt's bytes."""
    return [name for name in earlier if name in chosen] + [name for name in chosen if name not in earlier]


class GoalForm(ProjectForm):
    # Not required here, so that the service says why an empty goal won't do.
    goal = LongText(required=False, rows=2, placeholder="What should this employee do?")


class RunForm(ConsentForm):
    """The "Run online" button. It sends the goal that is in the box now, and the digest of what was last shown."""

    goal = LongText(required=False)
    project = forms.CharField(required=False)
    shown = forms.CharField(required=False)

    @classmethod
    def carrying(cls, preview: DryRun) -> "RunForm":
        shown = signing.dumps(preview.summary, salt="dry-run", compress=True)
        return cls(initial={"digest": preview.digest, "shown": shown})

    def clean_shown(self) -> str:
        try:
            return str(signing.loads(self.cleaned_data["shown"], salt="dry-run"))
        except signing.BadSignature:
            return ""


class ExportForm(Form):
    format = forms.TypedChoiceField(
        choices=[(f, f) for f in Format], coerce=Format, required=False, empty_value=Format.JSON
    )
