from django import forms

from foundation.web.forms import Form, LongText
from memory.core.records import DEFAULT_AGENT


class MeetingForm(Form):
    # Not stripped, since leading blank lines count towards line numbers.
    text = LongText(
        label="Or paste the meeting",
        rows=9,
        placeholder="Ana: I'll send the revised quote by Friday.\nRui: We decided to keep the current supplier.",
        required=False,
        strip=False,
    )


class SaveForm(Form):
    text = LongText(strip=False)
    agent = forms.CharField(
        initial=DEFAULT_AGENT, widget=forms.TextInput({"list": "agents"}), label="Save to the memory of"
    )
