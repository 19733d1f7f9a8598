from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.db.models import QuerySet
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from alembic_client.errors import AlembicError, Invalid
from alembic_client.names import check_name
from alembic_client.text import unify_line_ends

form_view = require_http_methods(["GET", "HEAD", "POST"])


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class Form(forms.Form):
    http_status = 200
    """The status to answer with, once a service has refused the form."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    def offer_rows(self, field: str, rows: "QuerySet[Any]") -> None:
        """Set the choices of a `Rows` field, which depend on who asks."""
        self.fields[field].queryset = rows  # type: ignore[attr-defined]

    def show_refusal(self, field: str, reason: str) -> None:
        name = field.partition(".")[0]
        self.add_error(name if name in self.fields else None, reason)


class LongText(forms.CharField):
    """A textarea. Browsers send its line ends as CRLF, which nobody typed."""

    def __init__(self, *, rows: int = 3, placeholder: str = "", **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "placeholder": placeholder}), **options)

    def to_python(self, value: Any) -> str:
        return unify_line_ends(super().to_python(value) or "")


class Rows(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    """Ticked rows, by their keys."""

    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except OverflowError:
            raise forms.ValidationError("That is not one of the choices.") from None


def clean_name(form: Form, field: str) -> str:
    try:
        return check_name(form.cleaned_data[field], field=field)
    except Invalid as error:
        raise forms.ValidationError(str(error)) from None


def choices_with_any(noun: str, values: Iterable[str]) -> list[tuple[str, str]]:
    return [("", f"Any {noun}"), *((value, value) for value in values)]


F = TypeVar("F", bound=Form)


def bind(form_class: type[F], request: HttpRequest, **options: Any) -> F:
    if request.method == "POST":
        return form_class(request.POST, request.FILES, **options)
    return form_class(**options)


@contextmanager
def refusals_on(form: Form, fields: Mapping[str, str] | None = None) -> Iterator[None]:
    """Show a service's refusal beside the field that it names. `fields` maps the service's names to ours."""
    try:
        yield
    except AlembicError as error:
        for key, reason in (error.reasons or {error.field: str(error)}).items():
            field = next((name for prefix, name in (fields or {}).items() if key.startswith(prefix)), key)
            form.show_refusal(field, reason)
        if error.status in (403, 429):
            form.http_status = error.status


def render_form(
    request: HttpRequest, template: str, form: Form, context: Mapping[str, object] | None = None
) -> HttpResponse:
    return render(request, template, {"form": form, **(context or {})}, status=form.http_status)


def require_valid(form: Form) -> dict[str, Any]:
    """Return a form's values, or raise its first error.

    This is for filters and buttons, whose values nobody types.
    """
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        label = form[name].label if name in form.fields else ""
        raise Invalid(f"{label}: {errors[0]!s}".removeprefix(": "))
    return form.cleaned_data
