import re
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
    paths = forms.CharField(required=False, strip=False)
    """A browser sends only a file's name, so the page's script adds each one's path, on a line of its own."""

    def clean_paths(self) -> list[str]:
        paths = re.split(r"\r?\n", self.cleaned_data["paths"]) if self.cleaned_data["paths"] else []
        is_odd = any({"", ".", ".."}.intersection(path.split("/")) for path in paths)
        if paths and (is_odd or len(paths) != len(self.cleaned_data.get("files", paths))):
            self.add_error("files", "The files' paths can't be read. Choose them again, or upload a zip.")
        return paths
