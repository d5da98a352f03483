"""Accounts, for operators."""

from flask import request
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session
from werkzeug.exceptions import Forbidden

from overflight.files import Data
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Shown, Text
from overflight_dashboard.web.services import services, workspace
from overflight_workers.catalogue import accounts
from overflight_workers.catalogue.names import by_code_point
from overflight_workers.catalogue.tables import Role, User
from overflight_workers.catalogue.workspace import found
from overflight_workers.errors import ConflictError

routes = Routes("people")


class Person(Shown):
    id: int
    name: str
    role: Role
    disabled: bool
    has_joined: bool = Field(description="False until a one-time link has set a password.")
    is_manageable: bool = Field(description="Whether the caller may change this account.")
    created_at: Moment


class NewPerson(Data):
    name: Text
    role: Role


class PersonChange(Data):
    role: Role | None = None
    disabled: bool | None = None


class Invitation(Shown):
    person: Person
    link: str = Field(description="It sets a password, once, within three days.")


def shown(record: Session, user: User, person: User) -> Person:
    return Person.model_validate(
        person.columns()
        | {
            "has_joined": person.password_hash is not None,
            "is_manageable": person.id != user.id and accounts.may_manage(record, user, person),
        }
    )


def _invitation(record: Session, user: User, person: User) -> Invitation:
    link = services().settings.link_to(request.host_url.removesuffix("/"), accounts.new_link(record, person, user))
    return Invitation(person=shown(record, user, person), link=link)


def _managed(record: Session, user: User, person: User) -> User:
    if person.id == user.id:
        raise ConflictError("You cannot change your own account here. Ask another operator.")
    if not accounts.may_manage(record, user, person):
        raise Forbidden(f"{person.name} is in a project that you are not in, so you cannot change their account.")
    return found(record, User, person.id)


@routes("GET", "/users", Who.OPERATOR)
def list_users(user: User, query: Paging) -> Page[Person]:
    """Every account."""
    with workspace().read() as record:
        everybody = select(User).order_by(by_code_point(User.folded))
        return query.of_rows(record, everybody, lambda rows: [shown(record, user, row[0]) for row in rows])


@routes("POST", "/users", Who.OPERATOR, 201)
def invite_user(user: User, body: NewPerson) -> Invitation:
    """Make an account, and the one-time link with which its owner sets a password."""
    with workspace().write() as record:
        return _invitation(record, user, accounts.add(record, body.name, body.role))


@routes("PATCH", "/users/<int:user_id>", Who.OPERATOR)
def change_user(user: User, person: User, body: PersonChange) -> Person:
    """Change a role, or disable an account, which ends its logins and tokens."""
    with workspace().write() as record:
        accounts.change(record, person := _managed(record, user, person), body.role, body.disabled)
        return shown(record, user, person)


@routes("POST", "/users/<int:user_id>/link", Who.OPERATOR, 201)
def create_link(user: User, person: User) -> Invitation:
    """A new one-time link, for a lost password."""
    with workspace().write() as record:
        return _invitation(record, user, _managed(record, user, person))
