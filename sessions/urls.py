from django.urls import path

from sessions import views
from sessions.local.views import preview_histories

urlpatterns = [
    path("sessions/", views.session_list, name="sessions"),
    path("sessions/<int:pk>/", views.session_detail, name="session"),
    path("import/sessions/", views.import_sessions, name="sessions-import"),
    path("import/meeting/", views.import_meeting, name="import-meeting"),
    path("import/histories/", preview_histories, name="histories-preview"),
    path("import/sessions/<int:job_id>/confirm/", views.confirm_sessions, name="sessions-confirm"),
]
