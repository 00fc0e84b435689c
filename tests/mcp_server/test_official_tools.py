"""The protocol's own Inspector and conformance suite, against real servers."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from mcp_server.client import serve_http
from real_hosts import rig

pytestmark = pytest.mark.real_hosts


def inspect(home, *arguments, **options):
    done = rig.run("mcp-inspector", "--cli", *arguments, home=home, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_the_inspector_lists_and_calls_the_tools(unlocked, home):
    server = (rig.COMPARTMENT, "serve", "-e", f"COMPARTMENT_VAULT={unlocked}")
    listed = inspect(home, *server, "--method", "tools/list")
    assert {"memory_store", "memory_search"} <= {tool["name"] for tool in listed["tools"]}
    call = (*server, "--method", "tools/call", "--tool-name")
    inspect(home, *call, "memory_store", "--tool-arg", "text=Staging uses port 7100.", 'tags=["ops"]')
    found = inspect(home, *call, "memory_search", "--tool-arg", "query=staging", "top_k=3", 'tags=["ops"]')
    assert "Staging uses port 7100." in found["content"][0]["text"]


@pytest.fixture(scope="module")
def url(shared_vault):
    with serve_http(vault=shared_vault) as address:
        yield address


def test_the_inspector_calls_a_tool_over_http(url, owner, grant, home):
    owner.store("Staging uses port 7100.")
    server = (url, "--transport", "http", "--header", f"Authorization: Bearer {grant('read:main')}")
    found = inspect(home, *server, "--method", "tools/call", "--tool-name", "memory_recent", loopback=True)
    assert "Staging uses port 7100." in found["content"][0]["text"]


@pytest.fixture
def proxy(url, grant):
    """The conformance suite sends no token. This adds one, and keeps `Host` and `Origin`."""
    authorization = {"Authorization": f"Bearer {grant('read:main')}"}

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
            upstream.request(self.command, self.path, body, dict(self.headers) | authorization)
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while chunk := response.read1():
                self.wfile.write(chunk)
            upstream.close()

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


@pytest.mark.parametrize("scenario", ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"])
def test_a_conformance_scenario_passes(proxy, scenario, home):
    done = rig.run("conformance", "server", "--url", proxy, "--scenario", scenario, home=home, loopback=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 failed" in done.stdout
    assert "Passed: 0/" not in done.stdout
