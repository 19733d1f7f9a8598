from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from foundation.web.forms import form_view
from foundation.web.requests import actor_of
from memory.projects.services import list_projects
from memory.recall import EXAMPLE_PROJECT
from operations.demo.removing import find_examples, remove_examples


@form_view
def examples(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        remove_examples(actor=actor)
        messages.success(request, "The examples are removed.")
        return redirect("home")
    project = list_projects(actor).filter(name=EXAMPLE_PROJECT).first()
    context = {"examples": find_examples(actor), "name": EXAMPLE_PROJECT, "project": project}
    return render(request, "demo/examples.html", context)
