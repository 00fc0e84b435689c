"""The table of pages, and what is shown in place of one that cannot be."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from compartment import InvalidInput, Locked, NotFound, Vault, VaultError, VaultMissing, connect
from compartment_dashboard import activity, agents, graph, memories
from compartment_dashboard.page import Address, notice, render

#: Returns the vault, given whether the call is one that must not put off the automatic lock.
Reach = Callable[[bool], Vault]
#: Returns what a page's template needs.
View = Callable[[Vault, Address], dict[str, Any]]

PAGES: dict[str, tuple[str, View]] = {
    "/": ("overview", memories.overview),
    "/memories": ("memories", memories.browse),
    "/memories/{id}": ("memory", memories.memory),
    "/changes": ("changes", activity.changes),
    "/review": ("review", activity.review),
    "/told": ("told", activity.told),
    "/about": ("about", graph.about),
    "/graph": ("graph", graph.graph),
    "/tags": ("tags", graph.tags),
    "/conversations": ("conversations", memories.conversations),
    "/conversations/read": ("conversation", memories.conversation),
    "/guard": ("guard", agents.guard),
    "/handoffs": ("handoffs", agents.handoffs),
    "/artifacts": ("artifacts", agents.artifacts),
    "/tokens": ("tokens", agents.tokens),
}


def through_keeper(path: str) -> Reach:
    return lambda background: connect(path, agent="dashboard", background=background)


def build_app(reach: Reach, *, invented: bool = False) -> Starlette:
    def page(template: str, view: View) -> Callable[[Request], Response]:
        def answer(request: Request) -> Response:
            here = Address.of(request)
            try:
                return render(template, here=here, invented=invented, **view(reach(False), here))
            except (Locked, VaultMissing) as error:
                return notice(error.code, here=here)
            except VaultError as error:
                status = (
                    404 if isinstance(error, NotFound) else 400 if isinstance(error, InvalidInput) else 503
                )
                return notice("refused", status, here=here, error=error)

        return answer

    def pulse(_request: Request) -> Response:
        try:
            return JSONResponse({"state": "open", "revision": reach(True).status().revision})
        except VaultError as error:
            return JSONResponse({"state": error.code})

    routes = [
        *(Route(path, page(template, view)) for path, (template, view) in PAGES.items()),
        Route("/pulse", pulse),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    return Starlette(routes=routes, exception_handlers={404: _no_such_page, Exception: _fault})


def _no_such_page(_request: Request, _error: Exception) -> Response:
    return notice("no_such_page", 404)


def _fault(_request: Request, error: Exception) -> Response:
    """Describe a bug by its type and place. Its message might quote a memory."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    click.echo(f"The dashboard met an unexpected {fault}.", err=True)
    return notice("fault", 500, fault=fault)
