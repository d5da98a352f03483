"""Declaring a route: who may call it, and from its annotations what it takes and gives."""

import inspect
from collections.abc import Callable
from enum import Enum, auto
from functools import wraps
from typing import Any, TypeVar

from apiflask import APIBlueprint
from flask import Response
from pydantic import BaseModel

from overflight_dashboard.web import access

View = TypeVar("View", bound=Callable[..., Any])
BINARY = {"schema": {"type": "string", "format": "binary"}}


class Who(Enum):
    """Besides this, whatever the URL names must be in a project of theirs."""

    ANYONE = auto()  # who is logged in
    OPERATOR = auto()


class Routes:
    """A view gets those of these that it names: `user`, `body`, `query`, and the rows of `access.owned`."""

    def __init__(self, name: str) -> None:
        self.blueprint = APIBlueprint(name, __name__)

    def __call__(self, method: str, rule: str, who: Who, status: int = 200, gives: str = "") -> Callable[[View], View]:
        """`gives` is the media type of a view that returns a response of its own."""

        def register(view: View) -> View:
            signature = inspect.signature(view)
            names, result = signature.parameters, signature.return_annotation

            def call(**given: Any) -> Any:
                answer = view(**{name: given[name] for name in names})
                return Response(status=204) if answer is None else answer

            inner: Any = wraps(view)(call)
            responses: dict[int, Any] = {403: "It is for operators"} if who is Who.OPERATOR else {}
            if result is None:
                responses[204] = {"description": "Done"}
            elif issubclass(result, BaseModel):
                inner = self.blueprint.output(result, status)(inner)
            else:
                responses[status] = {"description": "The file", "content": {gives: BINARY}}
            for name, location in (("body", "json"), ("query", "query")):
                if name in names:
                    inner = self.blueprint.input(names[name].annotation, location, name)(inner)
            inner = self.blueprint.doc(responses=responses, security="token", operation_id=view.__name__)(inner)

            @wraps(inner)
            def guarded(**parameters: Any) -> Any:
                user = access.caller()
                if who is Who.OPERATOR:
                    access.refuse_unless_operator(user)
                rows = access.owned(user, {name: key for name, key in parameters.items() if name.endswith("_id")})
                return inner(user=user, **parameters, **rows)

            self.blueprint.add_url_rule(rule, view.__name__, guarded, methods=[method])
            return view

        return register
