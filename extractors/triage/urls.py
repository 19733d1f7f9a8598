from django.urls import path

from extractors.triage import views

urlpatterns = [path("triage/", views.triage, name="triage")]
