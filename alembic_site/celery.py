import os
import ssl

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "alembic_site.settings")

app = Celery("alembic")
app.conf.update(
    # The job's row is the truth, so nothing relies on the broker's results, redelivery or control channel.
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="alembic",
)
if settings.REDIS_URL:
    options = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10}
    app.conf.update(broker_url=settings.REDIS_URL, broker_transport_options=options)
    if settings.REDIS_URL.startswith("rediss://"):  # Left to itself, Celery accepts any certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
else:
    app.conf.update(
        broker_url="folder://localhost",
        broker_transport="foundation.jobs.transport:Transport",
        broker_transport_options={"folder": str(settings.HOME / "broker")},
    )
app.autodiscover_tasks(["alembic_site"])
app.set_default()
