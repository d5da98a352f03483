"""Handing a job's files to the dashboard's own folders, where they need no second copy."""

import os
import shutil
from pathlib import Path

from overflight.outputs import whole_or_nothing


def link(source: Path, path: Path) -> None:
    """The file appears whole, in place of any other. It is copied only where it cannot be linked."""
    with whole_or_nothing(path) as draft:
        try:
            os.link(source, draft)
        except OSError:  # another disk, or one without links
            shutil.copy2(source, draft)
