"""An empty file for each deleted project. A missing row alone may only mean that the record is another store's."""

from pathlib import Path

from overflight_workers.catalogue.tables import Project
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.staging import PROJECTS


def folder_of(workspace: Workspace) -> Path:
    return Path(workspace.site.store_folder, PROJECTS, "deleted")


def dig(workspace: Workspace, project: Project) -> None:
    """Before its row is deleted."""
    folder_of(workspace).mkdir(parents=True, exist_ok=True)
    (folder_of(workspace) / project.folder).touch()
    workspace.store.keep(folder_of(workspace))
