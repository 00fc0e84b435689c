"""A file that holds both the server and the hooks comes back as it was, whichever went in first."""

import json

import pytest

from compartment_integrations.hosts import connect, disconnect, install_hooks

SETTINGS = {"gemini": ".gemini/settings.json", "openclaw": ".openclaw/openclaw.json"}


@pytest.mark.parametrize("host", SETTINGS)
def test_hooks_that_were_installed_before_the_server_leave_nothing_behind(put, host):
    path = put(SETTINGS[host], '{ "theme": "dark" } // mine\n')
    assert install_hooks(name=host).ok
    assert connect(host, import_memories=False).ok
    assert disconnect(host).ok

    assert path.read_text() == '{ "theme": "dark" } // mine\n'


@pytest.mark.parametrize("host", SETTINGS)
def test_an_edit_between_the_hooks_and_the_server_stays(put, host):
    path = put(SETTINGS[host], '{"theme": "dark"}')
    install_hooks(name=host)
    path.write_text(path.read_text("utf-8").replace("dark", "light"), "utf-8")
    connect(host, import_memories=False)
    disconnect(host)

    assert json.loads(path.read_text()) == {"theme": "light"}


def test_an_entry_that_was_replaced_after_the_hooks_comes_back(put):
    path, theirs = put(SETTINGS["gemini"], "{}"), {"compartment": {"command": "other"}}
    install_hooks(name="gemini")
    path.write_text(json.dumps({**json.loads(path.read_bytes()), "mcpServers": theirs}))
    connect("gemini", ask=lambda _question: True)
    disconnect("gemini")

    assert json.loads(path.read_text())["mcpServers"] == theirs
