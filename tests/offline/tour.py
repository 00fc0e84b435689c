"""Use every part of the product once, and print the ports on which its servers listened."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import HTTPCookieProcessor, build_opener

from click.testing import CliRunner

import compartment
from access.cases import CALLS, fill
from compartment.cli.root import root
from compartment.paths import vault_path
from compartment.vault import operations
from compartment_dashboard.app import PAGES
from compartment_integrations.hooks.events import HANDLERS
from mcp_server.client import COMPARTMENT, over_http, serve, serve_http
from panel.screen import Panel, running

PASSPHRASE = os.environ["COMPARTMENT_PASSPHRASE"]
SAMPLES = Path(__file__).parents[1] / "transfer" / "samples"
CHATS = {"chatgpt.json", "claude.json", "transcript.jsonl"}
FACT, QUESTION = "Marek Novak owns the billing service.", "Who owns the billing service?"


def run(*words):
    result = CliRunner().invoke(root, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def library():
    with compartment.Vault.create("other.vault", PASSPHRASE, agent="tour") as vault:
        it = fill(vault, "main", "otter", Path.cwd())
        for name, calls in CALLS.items():
            # One call may take away what another names.
            for arguments in calls(it):
                with suppress(compartment.NotFound, compartment.Conflict):
                    operations()[name].call(vault, arguments)


def commands():
    run("init", "--no-integrate")
    assert compartment.is_unlocked()
    run("store", FACT)
    assert "Marek" in run("search", "--thorough", QUESTION)
    for sample in sorted(SAMPLES.iterdir()):
        run(*["conversations"] * (sample.name in CHATS), "import", sample)
    for line in (
        "merge other.vault",
        "backup copy.vault",
        "export all.jsonl --plaintext",
        "verify",
        "reindex --re-embed",
        "retag",
        "models list",
        "hook install",
        "doctor",
        "demo",
    ):
        run(*line.split())


def hooks():
    fields = {
        "session_id": "tour",
        "prompt": QUESTION,
        "tool_name": "Bash",
        "tool_input": {"command": "wash"},
        "transcript_path": str(SAMPLES / "transcript.jsonl"),
    }
    for event in HANDLERS:
        hook = subprocess.run(
            ["compartment-hook", event], input=json.dumps(fields).encode(), capture_output=True, check=True
        )
        assert hook.stderr == b""


def servers():
    with serve("--tools", "all") as agent:
        assert "Marek" in agent.call("memory_search", query=QUESTION)
    token = compartment.connect().tokens.grant("tour", passphrase=PASSPHRASE, scopes=["read:main"])
    with serve_http(vault=vault_path()) as url, over_http(url, token.secret) as agent:
        assert "Marek" in agent.call("memory_search", query=QUESTION)
    yield urlsplit(url).port
    with running(COMPARTMENT, "dashboard", "--no-browser", stdout=subprocess.PIPE, text=True) as dashboard:
        address, browser = dashboard.stdout.readline().strip(), build_opener(HTTPCookieProcessor())
        browser.open(address).close()
        origin = address.partition("/?")[0]
        pages = [page for page in PAGES if "{" not in page and page.count("/") == 1]
        assert any(b"Marek" in text for text in [browser.open(origin + page).read() for page in pages])
    yield urlsplit(address).port


def panel():
    window = Panel()
    try:
        window.find("Lock", "TButton")
    finally:
        assert window.end() == ""


if __name__ == "__main__":
    try:
        library()
        commands()
        hooks()
        ports = list(servers())
        if "DISPLAY" in os.environ:
            panel()
    finally:
        compartment.lock()
    json.dump(ports, sys.stdout)
