from django.urls import path

from extractors.notes import views

urlpatterns = [path("notes/", views.notes, name="notes")]
