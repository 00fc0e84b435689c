"""A real `compartment serve` process behind the SDK's client, for tests that are not asynchronous."""

import os
import re
import subprocess
import sysconfig
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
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
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(client)
        connection.__enter__()
        try:
            yield Agent(portal, client)
        finally:
            # A failed assertion that passed through the client would come out in nested exception groups.
            connection.__exit__(None, None, None)


def serve(*arguments, vault=None, cwd=None, env=None, **options):
    """Start a server with these arguments of `serve`. That takes over a second: share one where you can."""
    command = [*(("--vault", vault) if vault else ()), "serve", *arguments]
    server = StdioServerParameters(
        command=COMPARTMENT, args=list(map(str, command)), env={**os.environ, **(env or {})}, cwd=cwd
    )
    return attach(server, **options)


@contextmanager
def serve_http(*arguments, vault):
    """Start an HTTP server on a free port, and yield its URL."""
    command = [COMPARTMENT, "--vault", vault, "serve", "--http", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"https?://\S+", process.stderr.readline())[0]
        finally:
            process.terminate()


def over_http(url, token, verify=True, **options):
    @asynccontextmanager
    async def transport():
        headers = {"Authorization": f"Bearer {token}"}
        http = httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60, verify=verify)
        async with http, streamable_http_client(url, http_client=http) as streams:
            yield streams

    return attach(transport(), **options)


def first_id(text):
    """Return the first short id in a result, skipping the mark of a frame."""
    return re.search(r"(?<![\w-])[0-9a-f]{8}\b", text)[0]
