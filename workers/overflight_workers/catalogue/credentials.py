"""Logins, API tokens and one-time links: random secrets, of which the record keeps only a digest."""

import hashlib
import secrets
import time
from enum import StrEnum

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from overflight_workers.catalogue.tables import Credential, User
from overflight_workers.catalogue.workspace import Workspace
from overflight_workers.record.database import Now

DAY_S = 86_400
_NOTE_USE_EVERY_S = 60  # not at each request, which would make every reader a writer


class Kind(StrEnum):
    LOGIN = "login"
    TOKEN = "token"
    LINK = "link"


LIFE_S = {Kind.LOGIN: 14 * DAY_S, Kind.TOKEN: None, Kind.LINK: 3 * DAY_S}


def issue(session: Session, kind: Kind, user_id: int | None, name: str = "") -> tuple[Credential, str]:
    """The row and its secret. A new link voids the account's earlier ones."""
    session.execute(delete(Credential).where(Credential.expires_at < Now()))
    if kind is Kind.LINK:
        revoke_all(session, user_id, kind)
    secret, life_s = f"ovf_{secrets.token_urlsafe(32)}", LIFE_S[kind]
    credential = Credential(
        user_id=user_id, kind=kind, digest=_digest(secret), name=name, expires_at=life_s and time.time() + life_s
    )
    session.add(credential)
    session.flush()
    return credential, secret


def valid(session: Session, kind: Kind, secret: str) -> tuple[Credential, User | None] | None:
    row = session.execute(
        select(Credential, User)
        .outerjoin(User)
        .where(Credential.digest == _digest(secret), Credential.kind == kind, User.disabled.is_not(True))
        .where(Credential.expires_at.is_(None) | (Credential.expires_at > Now()))
    ).first()
    return (row[0], row[1]) if row else None


def holder(workspace: Workspace, kind: Kind, secret: str) -> User | None:
    with workspace.read() as session:
        credential, user = valid(session, kind, secret) or (None, None)
    if credential and kind is Kind.TOKEN and time.time() - (credential.used_at or 0) > _NOTE_USE_EVERY_S:
        with workspace.write() as session:
            session.execute(update(Credential).where(Credential.id == credential.id).values(used_at=Now()))
    return user


def revoke(session: Session, secret: str) -> None:
    session.execute(delete(Credential).where(Credential.digest == _digest(secret)))


def revoke_all(session: Session, user_id: int | None, *kinds: Kind) -> None:
    session.execute(delete(Credential).where(Credential.user_id == user_id, Credential.kind.in_(kinds)))


def _digest(secret: str) -> str:
    """The secrets are long and random, so a quick hash will do."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
