"""People: their names, roles and passwords."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from overflight_workers.catalogue import credentials, projects
from overflight_workers.catalogue.credentials import Kind
from overflight_workers.catalogue.names import by_code_point, folded, tidy
from overflight_workers.catalogue.tables import Credential, Member, Project, Role, User
from overflight_workers.catalogue.workspace import Workspace, found
from overflight_workers.errors import ConflictError, FieldError, NotFoundError

PASSWORD_LENGTHS = range(10, 1025)
_HASHER = PasswordHasher()


def hash_password(password: str, field: str = "password") -> str:
    """Slow on purpose, so call it before a transaction begins."""
    if len(password) not in PASSWORD_LENGTHS:
        least, most = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
        raise FieldError(field, f"A password has {least} to {most:,} characters, not {len(password):,}.")
    return _HASHER.hash(_as_bytes(password))


def _as_bytes(password: str) -> bytes:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


@cache
def _decoy() -> str:
    return _HASHER.hash("")


def authenticate(workspace: Workspace, name: str, password: str) -> User | None:
    """It takes as long for a name that has no account."""
    with workspace.read() as session:
        user = session.scalar(select(User).where(User.folded == folded(name), ~User.disabled))
    with suppress(VerifyMismatchError):
        _HASHER.verify((user and user.password_hash) or _decoy(), _as_bytes(password))
        return user if user and user.password_hash else None
    return None


def named(session: Session, name: str) -> User:
    if (user := session.scalar(select(User).where(User.folded == folded(name)))) is None:
        raise NotFoundError(f"There is no account called {name!r}.")
    return user


def everybody(session: Session) -> Iterator[tuple[User, Sequence[Project]]]:
    for user in session.scalars(select(User).order_by(by_code_point(User.folded))).all():
        theirs = select(Project).where(Project.id.in_(projects.ids_of(user)))
        yield user, session.scalars(theirs.order_by(Project.id)).all()


def add(session: Session, name: str, role: Role, password_hash: str | None = None) -> User:
    name = tidy(name)
    if session.scalar(select(exists().where(User.folded == folded(name)))):
        raise FieldError("name", f"There is already an account called {name}.")
    user = User(name=name, folded=folded(name), role=role, password_hash=password_hash)
    session.add(user)
    session.flush()
    if user.is_operator:  # projects that were made before there was any operator
        session.add_all(Member(project_id=project.id, user_id=user.id) for project in projects.orphans(session))
    return user


def set_password(session: Session, user_id: int, password_hash: str) -> None:
    """Whoever knew the old one is logged out."""
    found(session, User, user_id).password_hash = password_hash
    credentials.revoke_all(session, user_id, Kind.LOGIN, Kind.LINK)


def change(session: Session, user: User, role: Role | None = None, disabled: bool | None = None) -> None:
    user.role = role or user.role
    user.disabled = user.disabled if disabled is None else disabled
    if user.disabled:
        credentials.revoke_all(session, user.id, *Kind)
    projects.refuse_to_orphan(session, user)


def may_manage(session: Session, operator: User, user: User) -> bool:
    """A new link gives away an account, so it must open no project that the operator is not in already."""
    theirs, ours = (select(Member.project_id).where(Member.user_id == each.id) for each in (user, operator))
    return not session.scalar(select(theirs.where(Member.project_id.not_in(ours)).exists()))


def new_link(session: Session, user: User, issuer: User | None = None) -> str:
    """It works only for as long as its issuer may manage the account."""
    link, secret = credentials.issue(session, Kind.LINK, _enabled(user).id)
    link.issuer_id = issuer.id if issuer else None
    return secret


def new_token(session: Session, user: User, name: str) -> tuple[Credential, str]:
    return credentials.issue(session, Kind.TOKEN, _enabled(user).id, tidy(name))


def _enabled(user: User) -> User:
    if user.disabled:
        raise ConflictError(f"The account {user.name} is disabled. Enable it first.")
    return user


def first_link(workspace: Workspace) -> str | None:
    """The secret that makes an operator's account, for as long as no operator can log in."""
    with workspace.write() as session:
        return None if _has_operator(session) else credentials.issue(session, Kind.LINK, None)[1]


def invited(session: Session, secret: str) -> User | None:
    """Whose link this is. None for the first account's."""
    link, user = credentials.valid(session, Kind.LINK, secret) or (None, None)
    issuer = found(session, User, link.issuer_id) if link and link.issuer_id else None
    is_void = issuer and user and not (issuer.is_operator and not issuer.disabled and may_manage(session, issuer, user))
    if link is None or is_void or (user is None and _has_operator(session)):
        raise NotFoundError("This link has been used, has expired or was replaced. Ask an operator for a new one.")
    return user


def join(workspace: Workspace, secret: str, name: str, password: str) -> User:
    """Use up a one-time link. `name` counts only for the first account."""
    password_hash = hash_password(password)
    with workspace.write() as session:
        user = invited(session, secret) or add(session, name, Role.OPERATOR)
        set_password(session, user.id, password_hash)
        credentials.revoke_all(session, user.id, Kind.TOKEN)  # the account may be in other hands now
        credentials.revoke(session, secret)
        return user


def _has_operator(session: Session) -> bool:
    able = exists().where(User.role == Role.OPERATOR, ~User.disabled, User.password_hash.is_not(None))
    return bool(session.scalar(select(able)))
