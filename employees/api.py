from decimal import Decimal

from django.http import FileResponse, HttpRequest
from ninja import File, Form, Query, Router, Status, UploadedFile

from alembic_client.errors import Invalid
from employees import runs, services, shapes, starters, transfer
from employees.core.definition import Definition
from employees.dryrun import dry_run
from employees.shapes import DryRunOut, EmployeeOut, RunOut, VersionOut, WholeRunOut, employee_out
from foundation.core.validation import Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing
from foundation.uploads.api import accept_import
from foundation.web.api import KEY, ZIP_REPLY, Paging, start_once
from foundation.web.requests import actor_of
from foundation.web.responses import zip_response
from memory.queries import get_record

router = Router(tags=["employees"])


class GoalIn(Strict):
    goal: Text
    project: Text = ""


class RunIn(GoalIn):
    digest: Text


class StartedRunOut(JobOut):
    run: int


@router.get("/employees", response=Listing[EmployeeOut])
def list_employees(
    request: HttpRequest, paging: Query[Paging], archived: bool = False
) -> Listing[EmployeeOut]:
    return paging.take(services.list_employees(archived=archived)).listing(employee_out)


@router.post("/employees", response={201: EmployeeOut})
def hire_employee(
    request: HttpRequest, body: Definition, max_monthly_usd: Decimal | None = None
) -> Status[EmployeeOut]:
    employee, _ = services.save_employee(
        actor=actor_of(request), definition=body, based_on=0, agreed_monthly_usd=max_monthly_usd
    )
    return Status(201, employee_out(employee))


@router.get("/employees/{id}", response=EmployeeOut)
def show_employee(request: HttpRequest, id: str) -> EmployeeOut:
    return employee_out(services.get_employee(id))


@router.put("/employees/{id}", response=EmployeeOut)
def save_employee(
    request: HttpRequest,
    id: str,
    body: Definition,
    based_on: int | None = None,
    max_monthly_usd: Decimal | None = None,
) -> EmployeeOut:
    """Save an employee.

    With `based_on`, the save is refused if that is no longer the latest version. An online schedule needs
    `max_monthly_usd`, which the 409 without it gives.
    """
    if body.id != id:
        raise Invalid(
            "The id in the body differs from the one in the address. An employee's id can't change."
        )
    return employee_out(
        services.save_employee(
            actor=actor_of(request), definition=body, based_on=based_on, agreed_monthly_usd=max_monthly_usd
        )[0]
    )


@router.get("/employees/{id}/versions", response=Listing[VersionOut])
def list_versions(request: HttpRequest, id: str, paging: Query[Paging]) -> Listing[VersionOut]:
    return paging.take(services.list_versions(services.get_employee(id))).listing(shapes.version_out)


@router.post("/employees/{id}/archive", response=EmployeeOut)
def archive_employee(request: HttpRequest, id: str) -> EmployeeOut:
    return employee_out(services.set_archived(actor=actor_of(request), slug=id, archived=True))


@router.post("/employees/{id}/restore", response=EmployeeOut)
def restore_employee(request: HttpRequest, id: str) -> EmployeeOut:
    return employee_out(services.set_archived(actor=actor_of(request), slug=id, archived=False))


@router.post("/employees/{id}/dry-run", response=DryRunOut)
def make_dry_run(request: HttpRequest, id: str, body: GoalIn) -> DryRunOut:
    return shapes.dry_run_out(dry_run(services.get_employee(id), body.goal, actor_of(request), body.project))


@router.post("/employees/{id}/runs", response={202: StartedRunOut})
def start_run(request: HttpRequest, id: str, body: RunIn, key: str | None = KEY) -> Status[StartedRunOut]:
    """Start a run, which spends money.

    `digest` is the dry run's; if that is out of date, a 409 brings the new `dry_run`.
    """

    def start() -> StartedRunOut:
        preview = dry_run(services.get_employee(id), body.goal, actor_of(request), body.project)
        run = runs.start_run(actor=actor_of(request), preview=preview, digest=body.digest)
        return {**job_out(run.job), "run": run.pk}

    return start_once(request, key, start)


@router.get("/runs", response=Listing[RunOut])
def list_runs(
    request: HttpRequest,
    paging: Query[Paging],
    employee: str | None = None,
    record: str = "",
    agent: str = "",
) -> Listing[RunOut]:
    """List runs. `record` and its `agent` give those that saw it."""
    seen = get_record(agent, record, actor_of(request)) if record else None
    return paging.take(runs.list_runs(actor=actor_of(request), employee=employee, record=seen)).listing(
        shapes.run_out
    )


@router.get("/runs/{run_id}", response=WholeRunOut)
def show_run(request: HttpRequest, run_id: int) -> WholeRunOut:
    return shapes.whole_run_out(runs.get_run(run_id, actor_of(request)))


@router.post("/imports/employees", response={202: JobOut})
def import_employees(
    request: HttpRequest, files: File[list[UploadedFile]], write: Form[bool] = False
) -> Status[JobOut]:
    """Import employees from JSON or YAML files, or a zip of them."""
    return accept_import(request, "employees.import", files, write=write)


@router.get("/exports/employees", openapi_extra=ZIP_REPLY)
def export_employees(request: HttpRequest, format: transfer.Format = transfer.Format.JSON) -> FileResponse:
    return zip_response(request, transfer.export_employees(format), "employees.zip")


@router.get("/examples", response=Listing[starters.ExampleOut])
def list_examples(request: HttpRequest) -> Listing[starters.ExampleOut]:
    """The example employees that aren't hired yet."""
    return {"items": starters.list_unhired(), "next": None}


@router.post("/examples/{id}", response={201: EmployeeOut})
def hire_example(request: HttpRequest, id: str) -> Status[EmployeeOut]:
    return Status(201, employee_out(starters.hire_example(actor=actor_of(request), slug=id)))
