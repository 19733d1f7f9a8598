import uuid

from django import forms

from foundation.core.money import MAX_USD
from foundation.web.forms import Form


class ConsentForm(Form):
    """What a button that spends sends back of what was shown. The service refuses if that is no longer so."""

    digest = forms.CharField(required=False)
    version = forms.IntegerField(required=False)
    max_cost_usd = forms.DecimalField(required=False, min_value=0, max_value=MAX_USD)
    key = forms.UUIDField(required=False)

    def key_for(self, text: str) -> uuid.UUID | None:
        """Return the idempotency key for sending this text.

        The price may be redrawn between two presses. The same text from the same page is one sending.
        """
        return uuid.uuid5(key, text) if (key := self.cleaned_data["key"]) else None


class PriceForm(Form):
    model = forms.CharField(max_length=200)
    input = forms.DecimalField(min_value=0, help_text="Dollars per million tokens.")
    output = forms.DecimalField(min_value=0)
    cache_read = forms.DecimalField(min_value=0, required=False, help_text="Default: 10% of input.")
    cache_write = forms.DecimalField(min_value=0, required=False, help_text="Default: 125% of input.")


class ResolutionForm(Form):
    billed = forms.TypedChoiceField(choices=[("yes", "yes"), ("no", "no")], coerce=lambda word: word == "yes")
    usd = forms.DecimalField(label="Amount", required=False, min_value=0, max_value=MAX_USD, decimal_places=6)


class CorrectionForm(Form):
    usd = forms.DecimalField(
        label="What the provider billed, in dollars", min_value=0, max_value=MAX_USD, decimal_places=6
    )


class ModelForm(Form):
    model = forms.CharField(max_length=200)


class FactsForm(ModelForm):
    window = forms.IntegerField(required=False, help_text="In tokens, as the server runs it.")
    max_output = forms.IntegerField(label="Longest reply", required=False)
    efforts = forms.CharField(required=False, help_text="Such as low, high. Type none if it doesn't think.")
