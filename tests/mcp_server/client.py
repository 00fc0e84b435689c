"""A real `compartment serve` process behind the SDK's client, for tests that are not asynchronous."""

import os
import re
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

COMPARTMENT = str(Path(sysconfig.get_path("scripts"), "compartment"))


class Agent:
    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def result(self, tool, /, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        """Return the text of a call that must succeed."""
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def refused(self, tool, /, **arguments):
        """Return the text of a call that must fail."""
        result = self.result(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def attach(server, **options):
    client = Client(server, client_info=Implementation(name="test-client", version="1"), **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)


def serve(*arguments, vault=None, cwd=None, env=None, **options):
    """Start a server with these arguments of `serve`. That takes over a second: share one where you can."""
    command = [*(("--vault", vault) if vault else ()), "serve", *arguments]
    server = StdioServerParameters(
        command=COMPARTMENT, args=list(map(str, command)), env={**os.environ, **(env or {})}, cwd=cwd
    )
    return attach(server, **options)


def first_id(text):
    """Return the first short id in a result, skipping the mark of a frame."""
    return re.search(r"(?<![\w-])[0-9a-f]{8}\b", text)[0]
