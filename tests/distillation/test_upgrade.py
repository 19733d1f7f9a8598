"""The migration of old rows, in the cases that `site/test_released.py` doesn't meet."""

from importlib import import_module

from django.apps import apps
from django.utils import timezone

from distillation.models import Batch
from memory.models import Session
from memory.spaces.models import Space

migration = import_module("distillation.migrations.0007_complete_old_rows")


def test_a_batch_with_no_space_is_as_private_as_any_session_of_its_name():
    Space.objects.create(name="vault", is_private=True, creator="mel")
    for space, ident in [("shop", "both"), ("vault", "both"), ("shop", "open"), ("vault", "named")]:
        Session.objects.create(space=space, ident=ident, started_at=timezone.now(), ended_at=timezone.now())
    for space, ident in [("", "both"), ("", "open"), ("", "unstored"), ("shop", "named")]:
        Batch.objects.create(space=space, session=ident, model="any")

    migration.fill_spaces(apps, None)

    assert dict(Batch.objects.values_list("session", "space")) == {
        "both": "vault",
        "open": "shop",
        "unstored": "team",
        "named": "shop",
    }
