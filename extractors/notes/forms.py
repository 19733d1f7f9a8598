from foundation.web.forms import Form, LongText
from memory.spaces.forms import SpaceField, SpacesForm


class MeetingForm(Form):
    # Not stripped, since leading blank lines count towards line numbers.
    text = LongText(
        label="Or paste the meeting",
        rows=9,
        placeholder="Ana: I'll send the revised quote by Friday.\nRui: We decided to keep the current supplier.",
        required=False,
        strip=False,
    )


class SaveForm(SpacesForm):
    text = LongText(strip=False)
    agent = SpaceField(label="Save to the space")
