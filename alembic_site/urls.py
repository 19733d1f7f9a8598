from django.urls import include, path

from alembic_site import celery, errors  # noqa: F401 (pages wake workers through the Celery app)
from alembic_site.api import api
from coding_agents import views as coding_agents
from coding_agents.trials import project_trial
from foundation.accounts.sso import views as sso
from foundation.accounts.views import people_list
from operations import home
from operations.audit.views import audit_log
from operations.budgets import views as budgets
from operations.demo.views import examples
from operations.doctor.views import doctor
from operations.erasure import views as erasure
from operations.moving.views import move_session
from operations.opening.views import ask_about_history
from operations.progress import views as progress
from operations.retention import views as retention
from operations.secrets import views as secrets

urlpatterns = [
    path("", home.home, name="home"),
    path("healthz", home.healthz, name="healthz"),
    path("memory/<int:pk>/erase/", erasure.erase_record, name="record-erase"),
    path("sessions/<int:pk>/erase/", erasure.erase_session, name="session-erase"),
    path("sessions/<int:pk>/move/", move_session, name="session-move"),
    path("secrets/", secrets.scans, name="secrets"),
    path("secrets/<int:job_id>/", secrets.findings, name="secret-findings"),
    path("progress/", progress.progress, name="progress"),
    path("progress/tidy/", progress.tidy, name="tidy"),
    path("audit/", audit_log, name="audit"),
    path("spaces/<str:name>/retention/", retention.retention, name="space-retention"),
    path("people/<str:name>/left/", retention.person_leaving, name="person-leaving"),
    path("jump/", home.jump, name="jump"),
    path("spend/", budgets.spend_page, name="spend"),
    path("spend/budgets/", budgets.set_budget, name="budget-set"),
    path("demo/", examples, name="demo"),
    path("doctor/", doctor, name="doctor"),
    path("connect/", coding_agents.connect, name="connect"),
    path("projects/<int:pk>/trial/", project_trial, name="project-trial"),
    path("people/", ask_about_history(people_list), name="people"),
    path("people/sso/", ask_about_history(sso.overview), name="sso"),
    path("api/v1/", api.urls),
    path("", include("conversations.urls")),
    path("", include("employees.urls")),
    path("", include("distillation.urls")),
    path("", include("sessions.urls")),
    path("", include("extractors.triage.urls")),
    path("", include("extractors.notes.urls")),
    path("", include("memory.urls")),
    path("", include("skills.urls")),
    path("", include("foundation.accounts.urls")),
    path("", include("foundation.gateway.urls")),
    path("", include("foundation.jobs.urls")),
    path("", include("foundation.uploads.urls")),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
