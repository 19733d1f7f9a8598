from django import forms

from foundation.accounts.actors import Actor
from foundation.web.forms import Form, LongText, Rows, choices_with_any
from memory.core.quoting import CORRECTIONS
from memory.models import Session
from memory.review.queue import list_pending
from memory.storage import MAX_REASON

_MAX_KEY = 2**62


class QueueForm(Form):
    agent = forms.CharField(required=False, widget=forms.Select, label="Space")
    project = forms.CharField(required=False, widget=forms.Select)
    session = forms.CharField(required=False, widget=forms.Select)
    model = forms.CharField(required=False, widget=forms.Select)

    def offer_choices(self, actor: Actor) -> None:
        """Offer in each filter only the values that something in the queue has."""
        pending = list_pending(actor=actor).order_by()
        sessions = (
            Session.objects.visible_to(actor)
            .filter(ident__in=pending.values("session"))
            .order_by("-ended_at")[:300]
        )
        rows = set(pending.values_list("space", "placement__project__name").distinct())
        tags = (
            tag
            for listed in pending.values_list("data__associations", flat=True)[:2000]
            for tag in listed or ()
        )
        values = {
            "agent": {space for space, _ in rows},
            "project": {project for _, project in rows if project},
            "session": set(),
            "model": {tag.removeprefix("distilled:") for tag in tags if tag.startswith("distilled:")},
        }
        titles = {session.ident: session.title[:60] or session.ident for session in sessions}
        for name, found in values.items():
            chosen = {self.data.get(name, "")} - set(titles)
            self.fields[name].widget.choices = choices_with_any(
                str(self[name].label).lower(), sorted((found | chosen) - {""})
            )
        self.fields["session"].widget.choices += titles.items()


class ActionForm(Form):
    action = forms.ChoiceField(
        choices=[
            (a, a)
            for a in ("approve", "share", "reject", "edit", "skip", "undo", "comment", "same", "overtaken")
        ]
    )
    record = forms.IntegerField(min_value=0, max_value=_MAX_KEY)
    reason = forms.CharField(required=False)
    text = LongText(required=False)
    share = forms.CharField(required=False)
    project = forms.CharField(required=False)
    backing = forms.ChoiceField(required=False, choices=[(one.value, one.value) for one in CORRECTIONS])
    shown_project = forms.CharField(required=False)
    seen = forms.CharField(required=False)
    """The keys of the conflicts that the page showed, after a 0."""
    shown_at = forms.FloatField(required=False)
    other = forms.IntegerField(required=False, min_value=0, max_value=_MAX_KEY)
    event = forms.IntegerField(required=False)
    anyway = forms.BooleanField(required=False)
    supersedes = Rows(None, required=False)


class BulkForm(Form):
    verdict = forms.ChoiceField(choices=[(one, one) for one in ("approved", "shared", "rejected")])
    share = forms.CharField(required=False)
    shown_at = forms.FloatField(required=False)
    records = Rows(None, error_messages={"required": "Nothing was ticked. Tick the records to judge."})
    reason = forms.CharField(required=False, max_length=MAX_REASON)
