from typing import Any

from django import forms

from foundation.web.forms import Form


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.Field):
    widget = FilesInput

    def to_python(self, value: Any) -> list[Any]:
        return list(value or [])


class UploadForm(Form):
    files = FilesField(error_messages={"required": "Choose at least one file."})  # type: ignore[assignment]
