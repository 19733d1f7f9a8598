from django.urls import path

from foundation.uploads.views import upload
from sessions import forms, views

urlpatterns = [
    path("sessions/", views.session_list, name="sessions"),
    path("sessions/<int:pk>/", views.session_detail, name="session"),
    path(
        "import/sessions/",
        upload,
        {"app": "sessions", "form_class": forms.ImportForm},
        name="sessions-import",
    ),
    path("import/sessions/<int:job_id>/confirm/", views.confirm_sessions, name="sessions-confirm"),
]
