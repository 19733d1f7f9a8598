from typing import Any

from django import forms

from alembic_client.copy import Cues
from alembic_client.errors import Invalid
from foundation.web.forms import Form, LongText
from memory.core.cues import LABELS, join_cues, parse_cues

LINE_END = "⏎"
"""It stands for a line end inside a cue, since the box has one cue to a line."""


class CueLines(LongText):
    def __init__(self, kind: str, help_text: str, rows: int = 4) -> None:
        super().__init__(rows=rows, required=False, strip=False, label=LABELS[kind], help_text=help_text)
        self.kind = kind

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(cue.replace("\n", LINE_END) for cue in value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Cues:
        lines = [line.replace(LINE_END, "\n") for line in super().clean(value).split("\n") if line.strip()]
        try:
            return parse_cues({self.kind: lines})
        except Invalid as error:
            raise forms.ValidationError(str(error)) from None


class CuesForm(Form):
    asks = CueLines(
        "asks",
        "Four to six requests, one per line, in other words than the record's. They can also stop a plan.",
        rows=5,
    )
    commands = CueLines("commands", "One per line, such as git push --force*. Other words may come between.")
    code = CueLines("code", f"One per line. Literal text, where spaces count and {LINE_END} is a line's end.")
    paths = CueLines(
        "paths",
        "Gitignore patterns. With code, it counts only there. Without, the first edit there brings the record up.",
    )
    errors_ = CueLines("errors", "One per line. Distinctive text from a failed command's output.")

    @property
    def cues(self) -> Cues:
        return join_cues(*self.cleaned_data.values())

    @classmethod
    def showing(cls, cues: Cues) -> "CuesForm":
        return cls(initial={**cues, "errors_": cues.get("errors")})  # A form has an `errors` of its own.


class CueActionForm(Form):
    action = forms.ChoiceField(
        choices=[(one, one) for one in ("try", "save", "insist", "on", "discard", "pin", "unpin")]
    )
    version = forms.IntegerField(min_value=0)
    in_review = forms.BooleanField(required=False)
