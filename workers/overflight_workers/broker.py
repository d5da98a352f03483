"""The Celery app, on Redis or on a folder, and the sending of units through it."""

import socket
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from kombu.transport import TRANSPORT_ALIASES

from overflight_workers.errors import BrokerError, first_line
from overflight_workers.record.tables import Queue
from overflight_workers.record.tickets import Ticket

_FOLDER_SCHEME = "folder"
_FOLDER_POLL_S = 0.04  # only an idle worker waits this long: a busy one finds its next message at once
_GIVE_UP_ON_SILENCE = {"TCP_KEEPIDLE": 3, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 6000}

TRANSPORT_ALIASES[_FOLDER_SCHEME] = "overflight_workers.folder_transport:Transport"


def folder_url(folder: Path) -> str:
    """The address of an embedded broker that keeps its messages in `folder`."""
    return f"{_FOLDER_SCHEME}://{folder}"


def is_shared(url: str) -> bool:
    return not url.startswith(f"{_FOLDER_SCHEME}://")


def celery_app(url: str) -> Any:
    options: dict[str, Any]
    if is_shared(url):
        alive = {getattr(socket, name): value for name, value in _GIVE_UP_ON_SILENCE.items() if hasattr(socket, name)}
        options = {"socket_connect_timeout": 3, "socket_timeout": 5, "socket_keepalive": True}
        options |= {"socket_keepalive_options": alive, "ack_emulation": False}
    else:
        url, folder = f"{_FOLDER_SCHEME}://", url.partition("://")[2]
        options = {"data_folder_in": folder, "data_folder_out": folder, "polling_interval": _FOLDER_POLL_S}
    app = Celery("overflight", set_as_current=False, fixups=[])
    app.conf.update(
        # Unlike `broker_url`, these are not overridden by a CELERY_BROKER_URL meant for some other program.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options=options | {"max_retries": 0},  # a sender never waits for the broker to come back
        broker_connection_retry_on_startup=True,  # a worker always does
        broker_channel_error_retry=True,  # also if Redis is out of memory or disk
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
        # The record has these units as sent, so a sweeper sends again any that do not get through.
        with suppress(*self._errors):
            for work, unit_id, queue, priority in tickets:
                route = {"queue": queue, "priority": priority.value, "connection": self._connection}
                self.app.send_task(work, (unit_id,), ignore_result=True, **route)

    def backlog(self, channels: Iterable[str] = ()) -> int:
        """The number of messages waiting on these channels, of all jobs."""
        try:
            declare = self._connection.default_channel.queue_declare
            return sum(declare(queue.on(channel)).message_count for channel in channels for queue in Queue)
        except self._errors as error:
            address = urlsplit(self._url).netloc.rpartition("@")[2]
            place = f"at {address} (OVERFLIGHT_BROKER_URL)" if is_shared(self._url) else "folder"
            raise BrokerError(f"cannot use the broker {place}: {first_line(error)}") from None

    def close(self) -> None:
        with suppress(*self._errors):
            self._connection.release()
        self.app.close()


def check_broker(url: str) -> None:
    with closing(Broker(url)) as broker:
        broker.backlog()
