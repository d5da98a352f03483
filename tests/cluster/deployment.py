"""A cluster as an operator would run it: Redis, PostgreSQL, a store, the dashboard and workers' machines."""

import re
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import count

import redis

from cluster.commands import Command
from cluster.history import History
from cluster.machines import Network, small_disk
from services import Postgres, Redis, Seaweed, aws_settings, running
from serving import PATIENCE_S, Client

# Below the ports that the system hands out, so that no connection takes one while its server is down.
_REDIS_PORT, _POSTGRES_PORT, _S3_PORT, _DASHBOARD_PORT = 26379, 25432, 28333, 28000
_DISK_MB = 512
_POLL_S = 0.02


class Cluster:
    """The small `disk` holds every command's workspace, and the store unless that is a bucket."""

    def __init__(self, stack, folder, workers, in_bucket):
        self._stack, self._numbers, self.folder = stack, count(1), folder
        self._network = stack.enter_context(Network())
        self.disk = stack.enter_context(small_disk(folder / "disk", _DISK_MB))
        self.redis = stack.enter_context(running(Redis, self._network.host, _REDIS_PORT))
        self.postgres = stack.enter_context(running(Postgres, self._network.host, _POSTGRES_PORT))
        self.broker = stack.enter_context(redis.Redis.from_url(self.redis.url))
        self._settings = {
            "OVERFLIGHT_BROKER_URL": self.redis.url,
            "OVERFLIGHT_DATABASE_URL": self.postgres.url(),
            "OVERFLIGHT_STORE_URL": str(self.disk / "store"),
        }
        if in_bucket:
            s3 = stack.enter_context(running(Seaweed, self._network.host, _S3_PORT))
            self._settings |= aws_settings(s3.host, s3.port) | {"OVERFLIGHT_STORE_URL": s3.new_bucket()}
        self.workers, self.history = [], None
        for _ in range(workers):
            self.add_worker()
        self.start_dashboard()
        link = self.until(lambda: re.search(r"\S+/join/\S+", self.dashboard.log))[0]
        self.history = stack.enter_context(closing(History(self.postgres.url())))
        self.operator = Client(f"http://{self._network.host}:{_DASHBOARD_PORT}").join(link, "operator")

    def start(self, *arguments, machine=None):
        folder = self.folder / f"{next(self._numbers)}-{arguments[0]}"
        workspace = self.disk / ("dashboard" if arguments[0] == "serve" else folder.name)
        settings = self._settings | {"OVERFLIGHT_WORKSPACE": str(workspace)}
        return self._stack.enter_context(Command(folder, settings, *arguments, machine=machine))

    def add_worker(self):
        self.workers.append(self.start("worker", "--workers", 1, machine=self._network.new_machine()))

    def start_dashboard(self):
        self.dashboard = self.start("serve", "--host", self._network.host, "--port", _DASHBOARD_PORT)
        self.until(lambda: "Overflight is at" in self.dashboard.log)

    def worker_of(self, claim):
        """None for the dashboard's own worker, and for a process that has ended."""
        return next((each for each in self.workers if claim.pid in [own.pid for own in each.family()]), None)

    def waiting_messages(self):
        """Each with its queue."""
        return [
            (queue, each) for queue in self.broker.scan_iter(_type="list") for each in self.broker.lrange(queue, 0, -1)
        ]

    def until(self, condition, pause_s=_POLL_S):
        """Fails at once if a command ends that nobody has killed."""
        give_up = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            for command in (self.dashboard, *self.workers):
                assert command.is_alive, f"{command.folder.name} ended by itself:\n{command.log[-3000:]}"
            for job, (state, error) in self.history.jobs().items() if self.history else ():
                assert state != "failed", (job, error, self.history.where("job_id = %s AND tries_used > 0", job))
            assert time.monotonic() < give_up, (
                f"waited in vain, after {self.history and self.history.where('true')[-9:]}"
            )
            time.sleep(pause_s)
        return result


@contextmanager
def deployed(folder, workers, in_bucket=False):
    with ExitStack() as stack:
        yield Cluster(stack, folder, workers, in_bucket)
