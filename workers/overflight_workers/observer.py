"""How a terminal or a web page follows a job."""

from typing import Protocol

from overflight_workers.record.status import JobStatus


class Observer(Protocol):
    def progress(self, status: JobStatus) -> None:
        """Called many times a second while the job runs, and once when it stops."""

    def notice(self, text: str) -> None:
        """One line that the user should see."""
