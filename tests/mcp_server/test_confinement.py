"""Tokens, over HTTP and on standard input and output."""

import http.client
import json
from urllib.parse import urlsplit

import pytest

import compartment
from mcp_server.client import first_id, over_http, serve, serve_http

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(shared_vault):
    with serve_http("--tools", "all", vault=shared_vault) as address:
        yield address


def ping(url, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request(
        "POST", "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), kinds | headers
    )
    with connection.getresponse() as response:
        connection.close()
        return response.status


def test_http_needs_a_live_token_and_a_local_host_and_origin(url, owner, grant):
    bearer = f"Bearer {grant('read:main')}"
    assert url.startswith("http://127.0.0.1:")
    assert ping(url, Authorization=bearer) == 200
    assert ping(url, Authorization=bearer, Origin="http://localhost:3000") == 200
    assert ping(url, Authorization=bearer, Origin="http://example.invalid") == 403
    assert ping(url, Authorization=bearer, Host="example.invalid") == 421
    assert ping(url) == 401
    for wrong in ("Bearer ", bearer[:-1], bearer.replace("Bearer", "Basic"), "Bearer é"):
        assert ping(url, Authorization=wrong) == 401
    owner.tokens.revoke("bot")
    assert ping(url, Authorization=bearer) == 401


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_over_http_reaches_its_own_namespace_only(url, owner, grant, mode):
    foreign = owner.store("The payroll runs on Fridays.").memory.id
    with over_http(url, grant("write:notes"), mode=mode) as agent:
        agent.call("memory_store", text="The payroll tests take nine minutes.")
        found = agent.call("memory_search", query="payroll")
        assert "nine minutes" in found
        assert "Fridays" not in found
        assert "(not_found)" in agent.refused("memory_get", id=foreign)
        assert "Use: notes" in agent.refused("memory_store", text="It is Monday.", namespace="main")
        assert "1 live" in (status := agent.call("memory_status"))
        assert "You write as bot.\nYour token allows: write:notes." in status
        assert "memory_lock" not in agent.tools()
        assert "(forbidden)" in agent.refused("memory_lock")
    assert (owner.recent()[0].agent, owner.recent()[0].project) == ("bot", None)


def test_a_locked_vault_over_http_lists_its_tools_and_answers_nothing(url, grant, shared_vault, passphrase):
    token = grant("read:main")
    compartment.lock(shared_vault)
    with over_http(url, token) as agent:
        try:
            assert "memory_search" in agent.tools()
            assert "(locked)" in agent.refused("memory_recent")
        finally:
            compartment.unlock(passphrase, shared_vault)
        agent.call("memory_recent")


def test_a_port_in_use_is_refused_with_the_remedy(url, process):
    refused = process("serve", "--http", "--port", urlsplit(url).port)
    assert refused.returncode == compartment.Busy.exit_status
    assert "--port" in refused.stderr


def test_a_token_in_the_environment_confines_a_server_until_it_is_revoked(shared_vault, owner, grant):
    owner.store("The payroll runs on Fridays.", namespace="finance")
    owner.store("The build takes nine minutes.")
    with serve(vault=shared_vault, env={"COMPARTMENT_TOKEN": grant("read:main")}) as agent:
        assert all(tool.annotations.read_only_hint for tool in agent.tools().values())
        assert "1 of 1" in agent.call("memory_list")
        assert "(forbidden)" in agent.refused("memory_store", text="It is Monday.")
        owner.tokens.revoke("bot")
        assert "revoked" in agent.refused("memory_list")


def test_an_empty_token_stops_the_server(process):
    refused = process("serve", COMPARTMENT_TOKEN="")
    assert refused.returncode == 2
    assert "COMPARTMENT_TOKEN" in refused.stderr


def test_a_bearer_names_files_only_in_the_allowed_folders(url, owner, grant, tmp_path):
    (tmp_path / "ports.txt").write_text("7100")
    claim = {"text": "Staging uses port 7100.", "depends_on": [str(tmp_path / "ports.txt")]}
    with over_http(url, grant("write:notes")) as agent:
        assert "`allowed_folders`" in agent.refused("memory_store", **claim)
        owner.settings["allowed_folders"] = [str(tmp_path)]
        agent.call("memory_store", **claim)
    del owner.settings["allowed_folders"]


def test_a_bearer_cannot_learn_from_handoffs_what_the_servers_folder_holds(
    shared_vault, owner, grant, tmp_path
):
    for name in ("plan.md", "abcdef12"):
        (tmp_path / name).write_text("private")
    environment = {"COMPARTMENT_TOKEN": grant("write:main")}
    with serve("--tools", "handoffs", vault=shared_vault, cwd=tmp_path, env=environment) as agent:
        id = first_id(agent.call("handoff_open", title="Look", inputs=["plan.md", "absent.md"]))
        assert list(owner.handoffs.get(id).inputs) == ["plan.md", "absent.md"]
        agent.call("handoff_claim", id=id)
        for there, absent in (("plan.md", "absent.md"), ("abcdef12", "abcdef13")):
            one, other = (agent.refused("handoff_close", id=id, evidence=[name]) for name in (there, absent))
            assert one.replace(there, absent) == other
        owner.settings["allowed_folders"] = [str(tmp_path)]
        id = first_id(agent.call("handoff_open", title="Look again", inputs=["plan.md"]))
    del owner.settings["allowed_folders"]
    assert list(owner.handoffs.get(id).inputs) == [str(tmp_path / "plan.md")]
