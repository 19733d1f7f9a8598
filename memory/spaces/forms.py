from typing import Any

from django import forms

from foundation.accounts.actors import Actor
from foundation.web.forms import Form
from memory.spaces.services import list_destinations


class _SpaceSelect(forms.Select):
    """A list of spaces that selects none in place of one that is gone. The first may have more readers."""

    def optgroups(self, name: str, value: list[str], attrs: dict[str, Any] | None = None) -> Any:
        groups = super().optgroups(name, value, attrs)
        if any(value) and not any(option["selected"] for _, options, _ in groups for option in options):
            return [(None, [self.create_option(name, "", "Choose a space", True, 0)], 0), *groups]
        return groups


class SpaceField(forms.ChoiceField):
    """A page only chooses among spaces, so that no mistyped name makes a new one."""

    widget = _SpaceSelect
    default_error_messages = {
        "invalid_choice": "You have no space “%(value)s”. Choose one, or create it under Spaces."
    }


class SpacesForm(Form):
    """A form that fills each `SpaceField` with the spaces where this person may write, their own first."""

    def __init__(self, *args: Any, actor: Actor, besides: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.spaces = [one for one in list_destinations(actor) if one.name != besides]
        self.has_own_space = any(one.is_own for one in self.spaces)
        for field in self.fields.values():
            if isinstance(field, SpaceField):
                field.choices = [(one.name, f"{one.name}, for {one.readers}") for one in self.spaces]


class ShareForm(SpacesForm):
    share = SpaceField(label="Share it to")


class NewSpaceForm(Form):
    name = forms.CharField(max_length=64, help_text="It can't be changed later.")
    private = forms.BooleanField(required=False, initial=True, label="Private: only its members can read it")
