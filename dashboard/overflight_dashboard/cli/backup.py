"""`overflight backup` and `overflight restore`."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from overflight.errors import InputError, OutputError, OverflightError

if TYPE_CHECKING:
    from overflight_workers.operations.archive import Manifest

_PIPE = Path("-")


def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, or - for standard output.")]) -> None:
    """Write the record and the projects' files into one archive. The server may be running."""
    from overflight_workers.operations.backup import back_up
    from overflight_workers.settings import Settings

    with _plainly("The backup"), _new(file) as out:
        manifest = back_up(Settings().site(), out, partial(typer.echo, err=True))
    typer.echo(f"Backed up {_contents(manifest)}.", err=True)


def restore(file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup, or - for standard input.")]) -> None:
    """Fill an empty workspace from a backup, on SQLite or PostgreSQL."""
    from overflight_workers.operations import restore
    from overflight_workers.operations.scratch import scratch_folder
    from overflight_workers.settings import Settings

    if file != _PIPE and not (file.is_file() and os.access(file, os.R_OK)):
        raise InputError(f"{file} is not a file that can be read.")
    site = Settings().site()
    with _plainly("The restore"), ExitStack() as stack:
        if file == _PIPE:  # a zip is read from its end
            with (file := stack.enter_context(scratch_folder(site)) / "backup").open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        manifest = restore.restore(site, file)
    typer.echo(f"Restored {_contents(manifest)}.", err=True)


@contextmanager
def _new(file: Path) -> Iterator[IO[bytes]]:
    """Only its owner may read it, since it holds password hashes."""
    from overflight.outputs import refuse_unwritable, whole_or_nothing

    if file == _PIPE:
        if sys.stdout.isatty():
            raise OutputError("A backup is not for the terminal. Redirect it, or name a file.")
        yield sys.stdout.buffer
        return
    if os.path.lexists(file):
        raise OutputError(f"{file} exists. Move it, or choose another name.")
    refuse_unwritable(file.parent)
    file.parent.mkdir(parents=True, exist_ok=True)
    with whole_or_nothing(file) as draft:
        draft.touch(0o600)
        with draft.open("wb") as out:
            yield out


@contextmanager
def _plainly(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        raise OverflightError(f"{what} failed{where}: {error.strerror or error}.") from error


def _contents(manifest: Manifest) -> str:
    shown = ("users", "projects", "images", "labels", "models")
    counts = [f"{table}: {manifest.rows.get(table, 0):,}" for table in shown]
    return f"a workspace of Overflight {manifest.version} ({', '.join(counts)}, files: {manifest.files:,})"
