from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from employees.core.posts import ChatService
from employees.webhooks import services
from employees.webhooks.shapes import describe_saved
from foundation.paging import paginate
from foundation.web.forms import Form, bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of


class WebhookForm(Form):
    name = forms.CharField(help_text="Schedules name it so. Adding a name again replaces it.")
    url = forms.CharField(
        label="Address",
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="An incoming webhook of Slack or Mattermost, or a Teams workflow. "
        "It is kept encrypted, and never shown again.",
    )
    service = forms.TypedChoiceField(
        required=False,
        choices=[("", "Tell it by the address"), *((one.value, one.title()) for one in ChatService)],
        coerce=ChatService,
        empty_value=None,
    )
    digest = forms.BooleanField(required=False, label="Send it the free digest every Monday")


@form_view
def webhook_list(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), bind(WebhookForm, request)
    webhooks = services.list_webhooks(actor)
    if form.is_valid():
        with refusals_on(form):
            added = services.add_webhook(actor=actor, **form.cleaned_data)
            messages.success(request, describe_saved(added))
            return redirect("webhooks")
    page = paginate(services.list_deliveries(actor), request.GET.get("cursor"))
    return render_form(request, "webhooks/list.html", form, {"webhooks": webhooks, "page": page})


@require_POST
def send_digest(request: HttpRequest, name: str) -> HttpResponse:
    return redirect("job", services.send_digest(actor=actor_of(request), name=name).pk)


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect("job", services.retry_delivery(actor=actor_of(request), job_id=pk).pk)


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    services.remove_webhook(actor=actor_of(request), name=name)
    return redirect("webhooks")
