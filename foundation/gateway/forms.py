from django import forms

from foundation.web.forms import Form


class PriceForm(Form):
    model = forms.CharField(max_length=200)
    input = forms.DecimalField(min_value=0)
    output = forms.DecimalField(min_value=0)
    cache_read = forms.DecimalField(min_value=0, required=False, help_text="Default: 10% of input.")
    cache_write = forms.DecimalField(min_value=0, required=False, help_text="Default: 125% of input.")


class ResolutionForm(Form):
    billed = forms.TypedChoiceField(choices=[("yes", "yes"), ("no", "no")], coerce=lambda word: word == "yes")


class ModelForm(Form):
    model = forms.CharField(max_length=200)
