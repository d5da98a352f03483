"""The Celery app, on Redis or on a folder, and the sending of units through it."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from kombu.transport import TRANSPORT_ALIASES

from overflight_workers.errors import BrokerError, first_line
from overflight_workers.record.tables import Queue
from overflight_workers.record.units import Ticket

_FOLDER_SCHEME = "folder"
_FOLDER_POLL_S = 0.04  # only an idle worker waits this long: a busy one finds its next message at once

TRANSPORT_ALIASES[_FOLDER_SCHEME] = "overflight_workers.folder_transport:Transport"


def folder_url(folder: Path) -> str:
    """The address of an embedded broker that keeps its messages in `folder`."""
    return f"{_FOLDER_SCHEME}://{folder}"


def celery_app(url: str) -> Any:
    scheme, _, folder = url.partition("://")
    options: dict[str, Any]
    if scheme == _FOLDER_SCHEME:
        url = f"{_FOLDER_SCHEME}://"
        options = {"data_folder_in": folder, "data_folder_out": folder, "polling_interval": _FOLDER_POLL_S}
    else:
        options = {"socket_connect_timeout": 3, "socket_timeout": 5, "socket_keepalive": True}
    app = Celery("overflight", set_as_current=False, fixups=[])
    app.conf.update(
        # Unlike `broker_url`, these are not overridden by a CELERY_BROKER_URL meant for some other program.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options=options | {"max_retries": 0},  # a sender never waits for the broker to come back
        broker_connection_max_retries=None,  # a worker always does
        broker_connection_retry_on_startup=True,
        accept_content=["json"],
        task_default_queue=Queue.MAIN.value,
        task_acks_late=False,  # the record, not the broker, brings back what a dead worker held
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,  # a worker that is computing could not answer
    )
    return app


class Broker:
    """One connection for sending."""

    def __init__(self, url: str) -> None:
        self.app = celery_app(url)
        self._url = url
        self._connection = self.app.connection_for_write()
        self._errors = (KombuError, OSError, *self._connection.connection_errors, *self._connection.channel_errors)

    def send(self, tickets: list[Ticket]) -> None:
        # The record has these units as sent, so the sweeper sends again any that do not get through.
        with suppress(*self._errors):
            for work, unit_id, queue in tickets:
                self.app.send_task(work, (unit_id,), queue=queue.value, connection=self._connection, ignore_result=True)

    def backlog(self) -> int:
        """The number of messages waiting, of all jobs."""
        try:
            return sum(self._connection.default_channel.queue_declare(queue.value).message_count for queue in Queue)
        except self._errors as error:
            address = urlsplit(self._url).netloc.rpartition("@")[2]
            raise BrokerError(
                f"cannot use the broker at {address} (OVERFLIGHT_BROKER_URL): {first_line(error)}"
            ) from None

    def close(self) -> None:
        with suppress(*self._errors):
            self._connection.release()
        self.app.close()
