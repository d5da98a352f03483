"""One's own account: the password and API tokens."""

from flask import request
from pydantic import Field
from sqlalchemy import select

from overflight.files import Data
from overflight_dashboard.web import access
from overflight_dashboard.web.api.routing import Routes, Who
from overflight_dashboard.web.api.shapes import Moment, Page, Paging, Shown, Text
from overflight_dashboard.web.services import services, workspace
from overflight_workers.catalogue import accounts
from overflight_workers.catalogue.credentials import Kind
from overflight_workers.catalogue.tables import Credential, Role, User
from overflight_workers.catalogue.workspace import found
from overflight_workers.errors import FieldError

routes = Routes("account")


class Me(Shown):
    id: int
    name: str
    role: Role
    account: str = Field(description="Differs between people, and between workspaces.")


class PasswordChange(Data):
    current: Text
    new: Text


class Token(Shown):
    id: int
    name: str
    created_at: Moment
    used_at: Moment | None


class NewToken(Data):
    name: Text


class IssuedToken(Token):
    secret: str


@routes("GET", "/me", Who.ANYONE)
def get_me(user: User) -> Me:
    """Who is asking."""
    return Me.model_validate(user)


@routes("PUT", "/me/password", Who.ANYONE)
def change_password(user: User, body: PasswordChange) -> None:
    """Change the password, and end every other login."""
    address, was_logged_in = request.remote_addr or "", access.logged_in() is not None
    if not services().throttle.attempt(
        user.name, address, lambda: accounts.authenticate(workspace(), user.name, body.current)
    ):
        raise FieldError("current", "That is not your present password.")
    password_hash = accounts.hash_password(body.new, "new")
    with workspace().write() as record:
        accounts.set_password(record, user.id, password_hash)
    if was_logged_in and request.authorization is None:
        access.log_in(user)


@routes("GET", "/tokens", Who.ANYONE)
def list_tokens(user: User, query: Paging) -> Page[Token]:
    """One's own API tokens."""
    own = select(Credential).filter_by(user_id=user.id, kind=Kind.TOKEN).order_by(Credential.id.desc())
    with workspace().read() as record:
        return query.of_rows(record, own, lambda rows: [Token.model_validate(row[0]) for row in rows])


@routes("POST", "/tokens", Who.ANYONE, 201)
def create_token(user: User, body: NewToken) -> IssuedToken:
    """Make an API token with one's own rights. Its secret is shown only now."""
    with workspace().write() as record:
        token, secret = accounts.new_token(record, user, body.name)
        return IssuedToken(**dict(Token.model_validate(token)), secret=secret)


@routes("DELETE", "/tokens/<int:token_id>", Who.ANYONE)
def revoke_token(token: Credential) -> None:
    """Revoke an API token."""
    with workspace().write() as record:
        record.delete(found(record, Credential, token.id))
