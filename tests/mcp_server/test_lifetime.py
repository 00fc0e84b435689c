"""A server outlives locks, and its process keeps to the protocol."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import compartment
from compartment.keeper.exchange import exchange
from compartment_integrations.mcp.server import MAX_MESSAGE_BYTES
from mcp_server.client import COMPARTMENT, serve

pytestmark = pytest.mark.slow

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}


def test_one_server_follows_a_vault_from_missing_through_every_kind_of_lock(home, blank_vault, passphrase):
    path = home / "compartment" / "memory.vault"
    # Even a server that has the passphrase must not get past a lock.
    with serve("--caller", "coder", env={"COMPARTMENT_PASSPHRASE": passphrase}) as agent:
        assert "memory_search" in agent.tools()
        assert "run `compartment init`" in agent.refused("memory_recent")
        path.parent.mkdir(exist_ok=True)
        shutil.copy(blank_vault, path)
        assert "run `compartment unlock`" in agent.refused("memory_status")

        compartment.unlock(passphrase)
        agent.call("memory_store", text="Staging uses port 7100.")
        assert compartment.connect().recent()[0].agent == "coder"
        compartment.lock()
        assert "(locked)" in agent.refused("memory_search", query="staging")

        compartment.unlock(passphrase)
        agent.call("memory_lock")
        assert not compartment.is_unlocked()
        assert "locked already" in agent.call("memory_lock")

        compartment.unlock(passphrase)
        assert "7100" in agent.call("memory_recent")
        compartment.connect().settings["auto_lock_minutes"] = 0.005
        # Listing tools reads a setting, which must not count as use.
        for _ in range(5):
            time.sleep(0.1)
            agent.tools()
        assert "(locked)" in agent.refused("memory_recent")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_hung_keeper_holds_up_neither_the_handshake_nor_the_list_of_tools(unlocked):
    keeper = exchange(str(unlocked), {"operation": "keeper.hello"})["result"]["pid"]
    os.kill(keeper, signal.SIGSTOP)
    try:
        with serve(read_timeout_seconds=9) as agent:
            assert "memory_search" in agent.tools()
    finally:
        os.kill(keeper, signal.SIGCONT)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_setting_chooses_the_tools_and_a_running_client_hears_of_a_change(shared_vault, owner, mode):
    heard = []

    async def listen(message):
        heard.append(message.method)

    settings = owner.settings
    settings["mcp_tools"] = []
    with serve(vault=shared_vault, mode=mode, message_handler=listen) as agent, ExitStack() as stack:
        if mode == "auto":
            subscription = agent.client.listen(tools_list_changed=True)
            stack.enter_context(agent.portal.wrap_async_context_manager(subscription))
        assert agent.tools() == {}
        settings["mcp_tools"] = ["memory"]
        agent.call("memory_status")
        assert {name.split("_")[0] for name in agent.tools()} == {"memory"}
    assert heard.count("notifications/tools/list_changed") == 1


def test_an_unknown_tool_set_is_refused_with_the_known_ones(cli):
    assert "Choose from: memory" in cli("serve", "--tools", "memory,nonsense", status=2)


def converse(process, *requests):
    for number, (method, params) in enumerate(requests):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}))
        process.stdin.write("\n")
        process.stdin.flush()
        yield json.loads(process.stdout.readline())


def test_stray_output_and_faults_stay_off_the_wire_and_the_server_ends_with_its_input(path):
    noisy = (
        "import os, sys; from compartment.cli import main\n"
        "from compartment_integrations.mcp import service\n"
        "def run(call): os.write(1, b'native noise\\n'); raise KeyError('a private memory')\n"
        "service._run = run\n"
        "main()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", noisy, "serve"], text=True, **pipes) as process:
        call = ("tools/call", {"name": "memory_recent"})
        _, fault, pong, unknown = converse(
            process, ("initialize", HELLO), call, ("ping", {}), ("no/such", {})
        )
        rest, log = process.communicate(timeout=30)
    assert "unexpected KeyError" in fault["result"]["content"][0]["text"]
    assert (pong["result"], unknown["error"]["code"]) == ({}, -32601)
    assert (rest, process.returncode) == ("", 0)
    assert "native noise" in log
    assert "private" not in log + json.dumps(fault)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_an_interrupt_ends_the_server_quietly_while_its_input_is_open(path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([COMPARTMENT, "serve"], text=True, **pipes) as process:
        list(converse(process, ("initialize", HELLO)))
        process.send_signal(signal.SIGINT)
        process.wait(30)
        assert process.stderr.read() == ""


def test_a_message_beyond_the_limit_is_refused_by_its_id_and_the_server_goes_on(path):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    params = {"name": "memory_store", "arguments": {"id": 1, "text": "x" * MAX_MESSAGE_BYTES}}
    with subprocess.Popen([COMPARTMENT, "serve"], text=True, **pipes) as process:
        _, refusal = converse(process, ("initialize", HELLO), ("tools/call", params))
        with_id_last = {"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": "last"}
        print(json.dumps(with_id_last), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline()) == refusal | {"id": "last"}
        assert next(converse(process, ("ping", {})))["result"] == {}
    assert refusal["id"] == 1
    assert "64 MiB" in refusal["error"]["message"]
