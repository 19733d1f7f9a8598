from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from itertools import zip_longest
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from alembic_client.errors import Conflict, Invalid, TooLarge
from alembic_client.files.inputs import File
from alembic_client.text import clean, counted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import exclusive
from foundation.jobs.kinds import Payload
from foundation.jobs.lease import Lease
from foundation.jobs.models import OPEN_STATES, Job, JobState
from foundation.jobs.services import create_job, get_job
from foundation.uploads import storage
from foundation.uploads.models import Upload

LIFETIME = timedelta(hours=1)

Importer = Callable[..., Mapping[str, object]]
"""Takes `actor`, `files`, `write`, `progress` and its own options, and returns its report.

If a preview's report has `versions`, of what it would replace, the import gets them back as `previewed`.
"""


class UploadImport(Payload):
    write: bool
    subject: str
    options: dict[str, Any]
    """The importer's own arguments."""
    unticked: list[str] = []


def start_import(
    *,
    actor: Actor,
    kind: str,
    files: "Sequence[UploadedFile[bytes]]",
    paths: Sequence[str] = (),
    write: bool = False,
    **options: Any,
) -> Job:
    """Keep the files and queue their import, which is a preview unless `write` is set.

    With `paths`, one for each file, they are read as the folders that they came from would be.
    """
    actor.require(Role.MEMBER, "import")
    if not files:
        raise Invalid("Choose at least one file.", field="files")
    if sum(file.size or 0 for file in files) > settings.MAX_UPLOAD_BYTES:
        raise TooLarge(f"An upload can be at most {settings.MAX_UPLOAD_BYTES // 2**20:,} MB.", field="files")
    upload = Upload.objects.create(expires_at=timezone.now() + LIFETIME)
    for file, path in zip_longest(files, paths):
        storage.save_file(upload, path or file.name or "upload", file.size or 0, file)
    subject = clean(files[0].name or "") if len(files) == 1 else counted(len(files), "file")
    with transaction.atomic():
        return _queue(actor, upload, kind, UploadImport(write=write, subject=subject, options=options))


def start_preview(*, actor: Actor, kind: str, subject: str, **options: Any) -> Job:
    """Start a preview with an empty upload, for an importer whose `options` say where its files are."""
    actor.require(Role.MEMBER, "import")
    with transaction.atomic():
        return _queue(actor, Upload(), kind, UploadImport(write=False, subject=subject, options=options))


def confirm_import(*, actor: Actor, job_id: int, kind: str | None = None, **options: Any) -> Job:
    """Import what a finished preview showed. `options` are for a preview of one `kind`, and replace its own."""
    return _follow_preview(actor, job_id, kind, {"write": True}, options)


def preview_again(*, actor: Actor, job_id: int, kind: str, unticked: Collection[str], **options: Any) -> Job:
    """Preview the same files with other options. `unticked` is kept for its page."""
    return _follow_preview(actor, job_id, kind, {"unticked": list(unticked)}, options)


def _follow_preview(
    actor: Actor, job_id: int, kind: str | None, params: dict[str, Any], options: dict[str, Any]
) -> Job:
    actor.require(Role.MEMBER, "import")
    with exclusive("uploads"):
        preview, upload = _get_preview(actor, job_id, kind)
        _forget_titles(preview)
        if versions := (preview.result or {}).get("versions"):
            options = options | {"previewed": versions}
        changes = params | {"options": preview.params["options"] | options}
        return _queue(actor, upload, preview.kind, UploadImport(**preview.params | changes))


def open_preview(*, actor: Actor, job_id: int, kind: str) -> tuple[Job, list[File]]:
    preview, upload = _get_preview(actor, job_id, kind)
    return preview, storage.list_files(upload)


def _get_preview(actor: Actor, job_id: int, kind: str | None) -> tuple[Job, Upload]:
    preview = get_job(job_id, actor)
    upload = Upload.objects.filter(job=preview, expires_at__gt=timezone.now()).first()
    if kind not in (None, preview.kind):
        raise Conflict(f"Job {job_id} is not a preview of that kind of import.")
    if preview.is_open:
        raise Conflict("This job has not finished yet. Wait for it.")
    if upload is None or preview.state != JobState.DONE or preview.params["write"]:
        raise Conflict("This preview has been imported already, or has expired. Upload the files again.")
    return preview, upload


def import_upload(importer: Importer, lease: Lease, upload: UploadImport) -> Mapping[str, object]:
    files = storage.list_files(lease.job.upload)
    return importer(
        actor=lease.job.actor, files=files, write=upload.write, progress=lease.report, **upload.options
    )


def delete_spent_uploads() -> None:
    """Delete the uploads whose import has ended, or whose preview has failed or expired."""
    previewed = Q(job__state=JobState.DONE, job__params__write=False)
    still_wanted = Q(job__state__in=OPEN_STATES) | (
        (previewed | Q(job=None)) & Q(expires_at__gt=timezone.now())
    )
    for upload in Upload.objects.exclude(pk__in=Upload.objects.filter(still_wanted)):
        _discard(upload)


def discard_previews(user_id: int | None = None) -> None:
    """Discard everyone's previews, or one person's."""
    uploads = Upload.objects.filter(job__state=JobState.DONE)
    if user_id:
        uploads = uploads.filter(job__user=user_id)
    for upload in uploads:
        _discard(upload)


def _discard(upload: Upload) -> None:
    if upload.job and not upload.job.params["write"]:
        _forget_titles(upload.job)
    storage.delete_upload(upload)


def _forget_titles(preview: Job) -> None:
    """Blank a preview's titles, which may never be imported, and so could never be erased."""
    if listing := (preview.result or {}).get("listing"):
        for listed in listing:
            listed["title"] = ""
        preview.save(update_fields=["result"])


def _queue(actor: Actor, upload: Upload, kind: str, params: UploadImport) -> Job:
    title = f"{'Import' if params.write else 'Preview'} {kind.partition('.')[0]}: {params.subject}"
    # A preview tells of things that may never be imported, so it is its uploader's alone.
    upload.job = job = create_job(
        actor=actor, kind=kind, title=title, params=params, is_private=not params.write
    )
    upload.expires_at = timezone.now() + LIFETIME
    upload.save()
    return job
