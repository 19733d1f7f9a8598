from typing import Any

from django import forms

from foundation.accounts.models import Role, Scope
from foundation.web.forms import Form


def _name_field() -> forms.CharField:
    attrs = {"autofocus": True, "autocomplete": "username", "autocapitalize": "none"}
    return forms.CharField(max_length=64, widget=forms.TextInput(attrs))


def _password_field(autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(max_length=1000, strip=False, widget=widget, **options)


class SignInForm(Form):
    name = _name_field()
    password = _password_field("current-password")


class JoinForm(Form):
    name = _name_field()
    password = _password_field("new-password", help_text="At least 10 characters.")
    repeat = _password_field("new-password", label="Password again")

    def clean_repeat(self) -> None:
        if self.cleaned_data["repeat"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class InviteForm(Form):
    name = forms.CharField(max_length=64)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.MEMBER)


class AccessForm(Form):
    role = forms.ChoiceField(choices=Role.choices)
    active = forms.BooleanField(required=False)
    shown = forms.CharField(required=False)

    def clean(self) -> None:
        """Ignore the "active" tick unless the page showed the person as disabled.

        The box is ticked on every enabled person's row, so a tick alone asks for no change.
        """
        if self.cleaned_data.get("active") and not self.cleaned_data.get("shown"):
            self.cleaned_data["active"] = None


class DomainForm(Form):
    domain = forms.CharField(
        max_length=254,
        widget=forms.TextInput({"placeholder": "acme.com", "autocapitalize": "none"}),
        help_text="Anyone with a verified address at exactly this domain can join.",
    )
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VIEWER)


class PasswordsForm(Form):
    enabled = forms.TypedChoiceField(
        choices=[("true", "On"), ("false", "Off")], coerce=lambda value: value == "true"
    )


class TokenForm(Form):
    label = forms.CharField(max_length=100, label="What is it for?")
    scope = forms.TypedChoiceField(
        choices=Scope.choices, coerce=Scope, required=False, empty_value=Scope.FULL
    )
