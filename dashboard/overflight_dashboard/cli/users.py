"""`overflight users`. Whoever can run it owns the workspace, so it may change any account."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from overflight_dashboard.cli import reports
from overflight_dashboard.cli.jobs import AsJson
from overflight_dashboard.cli.serve import LOOPBACK, USUAL_PORT

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

app = typer.Typer(help="List, add and change the dashboard's accounts.")


class RoleName(StrEnum):
    OPERATOR = "operator"
    LABELER = "labeler"


Name = Annotated[str, typer.Argument(metavar="NAME", help="The account's name.")]
FromStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input's one line.")]
ProjectName = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name or number.")]


@contextmanager
def _record() -> Iterator[Session]:
    from overflight_workers.catalogue.workspace import open_workspace
    from overflight_workers.settings import Settings

    with open_workspace(Settings().site()) as workspace, workspace.write() as record:
        yield record


def _password_hash(from_stdin: bool) -> str | None:
    from overflight_workers.catalogue.accounts import hash_password

    return hash_password(sys.stdin.readline().rstrip("\r\n")) if from_stdin else None


def _link(secret: str) -> str:
    from overflight_dashboard.web.settings import WebSettings

    settings = WebSettings()
    where = "" if settings.public_url else " If the dashboard is at another address, put that before /join."
    link = settings.link_to(f"http://{LOOPBACK}:{USUAL_PORT}", secret)
    return f"This link sets the password, once, within three days.{where}\n\n  {link}"


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_users(as_json)


@app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the accounts."""
    from overflight_workers.catalogue import accounts

    with _record() as record:
        rows = [
            {
                "name": user.name,
                "role": user.role,
                "state": "disabled" if user.disabled else "active" if user.password_hash else "invited",
                "projects": [project.name for project in its_projects],
            }
            for user, its_projects in accounts.everybody(record)
        ]
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
    elif rows:
        cells = [(row["name"], row["role"], row["state"], ", ".join(row["projects"])) for row in rows]
        typer.echo("\n".join(reports.table([("Name", "Role", "State", "Projects"), *cells])))
    else:
        typer.echo("No accounts yet.")


@app.command()
def add(
    name: Name,
    role: Annotated[RoleName, typer.Option(case_sensitive=False, help="What they may do.")] = RoleName.LABELER,
    password_stdin: FromStdin = False,
) -> None:
    """Make an account, and print the one-time link that sets its password."""
    from overflight_workers.catalogue import accounts
    from overflight_workers.catalogue.tables import Role

    password_hash = _password_hash(password_stdin)
    with _record() as record:
        user = accounts.add(record, name, Role(role), password_hash)
        link = "" if password_hash else f" {_link(accounts.new_link(record, user))}"
    typer.echo(f"Added the {role} {user.name}.{link}")


@app.command()
def password(name: Name, password_stdin: FromStdin = False) -> None:
    """Print a one-time link that sets a new password."""
    from overflight_workers.catalogue import accounts

    password_hash = _password_hash(password_stdin)
    with _record() as record:
        user = accounts.named(record, name)
        if password_hash:
            accounts.set_password(record, user.id, password_hash)
        said = f"Changed the password of {user.name}." if password_hash else _link(accounts.new_link(record, user))
    typer.echo(said)


def _change(name: str, role: str | None = None, disabled: bool | None = None) -> None:
    from overflight_workers.catalogue import accounts
    from overflight_workers.catalogue.tables import Role

    with _record() as record:
        accounts.change(record, user := accounts.named(record, name), Role(role) if role else None, disabled)
    typer.echo(f"{user.name}: {user.role}, {'disabled' if user.disabled else 'enabled'}.")


@app.command("role")
def set_role(name: Name, role: Annotated[RoleName, typer.Argument(case_sensitive=False)]) -> None:
    """Make an account an operator or a labeler."""
    _change(name, role)


@app.command()
def disable(name: Name) -> None:
    """Shut an account out, and end its logins and tokens. Its work stays."""
    _change(name, disabled=True)


@app.command()
def enable(name: Name) -> None:
    """Let a disabled account log in again."""
    _change(name, disabled=False)


@app.command()
def join(name: Name, project: ProjectName) -> None:
    """Make an account a member of a project."""
    from overflight_workers.catalogue import accounts, projects

    with _record() as record:
        projects.add_member(record, found := projects.named(record, project), user := accounts.named(record, name))
    typer.echo(f"{user.name} is a member of {found.name}.")


@app.command()
def token(
    name: Name, label: Annotated[str, typer.Option(metavar="TEXT", help="Its purpose.")] = "command line"
) -> None:
    """Print a new API token. Its owner can revoke it on their account page."""
    from overflight_workers.catalogue import accounts

    with _record() as record:
        _, secret = accounts.new_token(record, accounts.named(record, name), label)
    typer.echo(secret)
