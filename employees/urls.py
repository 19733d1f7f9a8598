from django.urls import path

from employees.connectors import views as connectors
from employees.schedules import views as schedules
from employees.views import definitions, turns
from employees.webhooks import views as webhooks
from foundation.uploads.views import upload

urlpatterns = [
    path("employees/", definitions.employee_list, name="employees"),
    path("hire/", definitions.edit_employee, name="hire"),
    path("hire/<str:slug>/", definitions.hire_example, name="hire-example"),
    path("employees/<str:slug>/", definitions.employee_detail, name="employee"),
    path("employees/<str:slug>/edit/", definitions.edit_employee, name="employee-edit"),
    path("employees/<str:slug>/versions/", definitions.version_list, name="employee-versions"),
    path("employees/<str:slug>/file/", definitions.download_file, name="employee-file"),
    path(
        "employees/<str:slug>/archive/", definitions.set_archived, {"archived": True}, name="employee-archive"
    ),
    path(
        "employees/<str:slug>/restore/",
        definitions.set_archived,
        {"archived": False},
        name="employee-restore",
    ),
    path("employees/<str:slug>/dry-run/", turns.dry_run_page, name="dry-run"),
    path("employees/<str:slug>/run/", turns.start_run, name="run-start"),
    path("employees/<str:slug>/runs/", turns.run_list, name="employee-runs"),
    path("memory/<int:record>/runs/", turns.run_list, name="record-runs"),
    path("schedules/<int:pk>/run/", schedules.run_now, name="schedule-run"),
    path("schedules/<int:pk>/pause/", schedules.set_paused, {"paused": True}, name="schedule-pause"),
    path("schedules/<int:pk>/resume/", schedules.set_paused, {"paused": False}, name="schedule-resume"),
    path("schedules/<int:pk>/take/", schedules.take_over, name="schedule-take"),
    path("connectors/", connectors.connector_list, name="connectors"),
    path("connectors/<str:name>/check/", connectors.check, name="connector-check"),
    path("connectors/<str:name>/sign-in/", connectors.sign_in, name="connector-sign-in"),
    path("connectors/<str:name>/allow/", connectors.set_allowed, name="connector-allow"),
    path("connectors/<str:name>/remove/", connectors.remove, name="connector-remove"),
    path("connectors/signed-in/<str:provider>/", connectors.signed_in, name="connector-signed-in"),
    path("webhooks/", webhooks.webhook_list, name="webhooks"),
    path("webhooks/<str:name>/digest/", webhooks.send_digest, name="webhook-digest"),
    path("webhooks/<str:name>/remove/", webhooks.remove, name="webhook-remove"),
    path("webhooks/deliveries/<int:pk>/retry/", webhooks.retry, name="delivery-retry"),
    path("runs/", turns.run_list, name="runs"),
    path("runs/<int:run_id>/", turns.run_detail, name="run"),
    path("import/employees/", upload, {"app": "employees"}, name="employees-import"),
    path("export/employees/", definitions.export_employees, name="employees-export"),
]
