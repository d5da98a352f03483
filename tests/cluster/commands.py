"""`overflight` commands that run in the background, each with a folder of its own."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil

from material import COMMAND


class Command:
    """A context manager. `settings` are environment variables, and it has no others of Overflight or AWS."""

    def __init__(self, folder, settings, *arguments, machine=None):
        folder.mkdir()
        self.folder, self.machine = folder, machine
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("OVERFLIGHT_", "AWS_"))
        }
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*(machine.prefix if machine else ()), COMMAND, *map(str, arguments)],
                env=environment | {"OVERFLIGHT_WORKSPACE": str(folder / "workspace")} | settings,
                cwd=folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def is_alive(self):
        return self.process.poll() is None

    def family(self):
        """Its process, and then those that it started."""
        return [own := psutil.Process(self.process.pid), *own.children(recursive=True)] if self.is_alive else []

    def signal(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGSTOP)  # so that none sees another die
        self.signal(signal.SIGKILL)
        self.process.wait()
