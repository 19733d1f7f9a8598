"""The checks that are free, and use no network but the installation's own."""

import os
from collections.abc import Iterator
from importlib.metadata import version

from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

from alembic_client.checks import Check, check, check_hook_log
from alembic_client.errors import AlembicError, Conflict
from alembic_client.text import shorten
from employees.services import list_employees
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.accounts.sso.provider import check_provider
from foundation.accounts.ways import are_passwords_on, can_an_admin_sign_in, is_sso_set_up
from foundation.gateway.prices import find_tariff
from foundation.gateway.provider import find_provider, list_providers
from foundation.jobs.models import WorkerHeartbeat
from foundation.jobs.services import is_worker_alive
from memory.search.embedding import explain_index
from memory.search.repair import is_index_behind
from operations.database import migrate_if_needed


def run_checks(*, actor: Actor) -> list[Check]:
    actor.require(Role.ADMIN, "check the installation")
    broker = _check_broker()
    if not (database := _check_database())["ok"]:
        return [database, broker]  # The others all need it.
    no_worker = (
        "No worker has been seen in the last 45 seconds, so jobs from pages and the API wait. "
        "Start `alembic serve` or `alembic worker`."
    )
    behind = "The search index lacks some records. Run `alembic job list`, which adds them, as any other command does."
    used = models_in_use()
    return [
        database,
        broker,
        check("worker", "" if is_worker_alive() else no_worker, "A worker is running."),
        check("indexes", behind if is_index_behind() else "", "The search index holds every record."),
        check("meaning", "", explain_index() or "Search goes by meaning and by words."),
        check_hook_log(),
        _check_keys(used),
        _check_prices(used),
        *([_check_sso()] if is_sso_set_up() else []),
    ]


def broker_answers() -> bool:
    from celery import current_app  # Slow to import.

    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except Exception:  # Each transport has errors of its own.
        return False
    return True


def _check_broker() -> Check:
    if settings.REDIS_URL:
        problem = "Redis doesn't answer. Start it, or correct ALEMBIC_REDIS_URL."
        return check("broker", "" if broker_answers() else problem, "Redis answers.")
    folder = next(
        one for one in (settings.HOME / "broker", settings.HOME, *settings.HOME.parents) if one.exists()
    )
    is_usable = folder.is_dir() and os.access(folder, os.W_OK)
    problem = f"The embedded broker can't write to {folder}. Make that a folder which this user may write to."
    return check("broker", "" if is_usable else problem, "The embedded broker can write to its folder.")


def _check_database() -> Check:
    where = (
        "ALEMBIC_DATABASE_URL, and that the server is running"
        if connection.vendor == "postgresql"
        else "ALEMBIC_HOME, its permissions and its free space"
    )
    try:
        migrate_if_needed()
        WorkerHeartbeat.objects.filter(pk=0).update(at=timezone.now())  # A write that changes nothing.
    except Error as error:
        return check(
            "database", f"The database failed: {shorten(str(error), 200).rstrip('.')}. Check {where}.", ""
        )
    except AlembicError as error:
        return check("database", str(error), "")
    return check("database", "", f"{connection.display_name} takes writes, and its tables are up to date.")


def _check_sso() -> Check:
    try:
        check_provider()
    except AlembicError as error:
        return check("sign-on", str(error), "")
    problem = (
        "Passwords are off, and no admin has an account at this provider. Run `alembic sso passwords on`."
    )
    is_locked = not (are_passwords_on() or can_an_admin_sign_in())
    return check(
        "sign-on", problem * is_locked, "The identity provider answers. The client's secret was not tried."
    )


def models_in_use() -> dict[str, str]:
    """Return the models in use, each with something that uses it."""
    used = {settings.FALLBACK_MODEL: "ALEMBIC_FALLBACK_MODEL"}
    for employee in list_employees():
        preferences = employee.definition.soul.model_preferences
        used.setdefault(preferences.primary or preferences.fallback or "", f"the employee {employee.slug}")
    return {model: user for model, user in used.items() if model}


def _check_keys(used: dict[str, str]) -> Check:
    def problems() -> Iterator[str]:
        for provider, (model, user) in {
            find_provider(model)[0]: (model, user) for model, user in used.items()
        }.items():
            try:
                provider.check_setup()
            except Conflict as error:
                yield f"For {model}, which {user} names: {error}"

    ready = [one.label for one in list_providers() if one.is_set_up]
    none = "No provider is set up, so nothing can run online. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENAI_BASE_URL."
    problem = " ".join(problems())
    if not problem and not ready:
        problem = none
    return check("keys", problem, f"Set up, but not tried by this check: {', '.join(ready)}.")


def _check_prices(used: dict[str, str]) -> Check:
    unpriced = ", ".join(
        f"{model} (named by {user})" for model, user in used.items() if not find_tariff(model)
    )
    advice = "Set one with `alembic price set MODEL --input USD --output USD`, or upgrade the package genai-prices."
    well = f"Every model in use has a price. List prices are those of genai-prices {version('genai-prices')}."
    return check("prices", unpriced and f"There is no price for {unpriced}. {advice}", well)
