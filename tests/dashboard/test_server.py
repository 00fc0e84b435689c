import json
import signal
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import keyring
import pytest

import compartment
from compartment.keeper import remembered
from keeper import file_keyring

pytestmark = pytest.mark.slow


def ask(address, target, method="GET", **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request(method, target, headers=headers)
    response = connection.getresponse()
    return response.status, response.headers, response.read().decode()


def cookie_for(address):
    return ask(address, f"/?{urlsplit(address).query}")[1]["set-cookie"].partition(";")[0]


def test_only_a_bearer_of_the_token_reads_and_nobody_writes(served):
    compartment.connect().store("Dana is allergic to peanuts.")
    status, headers, _ = ask(served, f"/memories?kind=fact&{urlsplit(served).query}")
    assert (status, headers["location"]) == (303, "/memories?kind=fact")
    assert "HttpOnly" in headers["set-cookie"]
    cookie = cookie_for(served)
    status, headers, text = ask(served, "/", Cookie=cookie)
    assert (status, headers["cache-control"], "peanuts" in text) == (200, "no-store", True)
    assert headers["content-security-policy"].startswith("default-src 'none'")
    refused = [
        ask(served, "/"),
        ask(served, "/pulse"),
        ask(served, "/?token=%C3%A9"),
        ask(served, "/", Cookie=cookie + "x"),
        ask(served, "/", Cookie=cookie, Host="example.test"),
        ask(served, "/", "POST", Cookie=cookie),
    ]
    assert [status for status, _, _ in refused] == [403, 403, 403, 403, 400, 405]
    assert not any("peanuts" in text for _, _, text in refused)


def test_bad_addresses_and_a_taken_port_get_a_reason(served, cli):
    cookie = cookie_for(served)
    expected = {
        "/memories?since=soonish": 400,
        "/memories?cursor=x": 400,
        "/memories?kind=rumour": 400,
        "/memories?show=nothing": 400,
        "/graph?as_of=2026-13-45": 400,
        "/memories/0123456789abcdef": 404,
        "/conversations/read?id=none": 404,
        "/nowhere": 404,
        "/memories?path=unknown": 200,
        "/?q=" + "x" * 20_000: 414,
    }
    assert {target: ask(served, target, Cookie=cookie)[0] for target in expected} == expected
    assert "--port" in cli("dashboard", "--no-browser", "--port", urlsplit(served).port, status=19)


@pytest.mark.skipif(sys.platform == "win32", reason="the browser is a shell script")
def test_the_browser_does_not_inherit_the_passphrase(start, unlocked, passphrase, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "opened with [$COMPARTMENT_PASSPHRASE]"\n')
    browser.chmod(0o755)
    with start("dashboard", browser=True, BROWSER=str(browser), COMPARTMENT_PASSPHRASE=passphrase) as (
        server,
        _,
    ):
        assert server.stdout.readline() == "opened with []\n"


def test_a_page_opens_a_remembered_vault_but_the_pulse_leaves_the_keyring_alone(
    start, path, passphrase, monkeypatch
):
    monkeypatch.setattr(keyring.core, "_keyring_backend", file_keyring.Keyring())
    remembered.remember(str(path), remembered.Credential(passphrase, None))
    monkeypatch.setenv("PYTHONPATH", str(Path(file_keyring.__file__).parent))
    with start("dashboard", PYTHON_KEYRING_BACKEND="file_keyring.Keyring") as (_, address):
        cookie = cookie_for(address)
        assert json.loads(ask(address, "/pulse", Cookie=cookie)[2])["state"] == "locked"
        assert "Nothing is remembered yet" in ask(address, "/", Cookie=cookie)[2]
        assert json.loads(ask(address, "/pulse", Cookie=cookie)[2])["state"] == "open"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_the_demo_leaves_nothing_behind(start, home, tmp_path, name):
    with start("demo", "--dashboard", TMPDIR=str(tmp_path)) as (process, address):
        assert "peanuts" in ask(address, "/?q=allergy", Cookie=cookie_for(address))[2]
        assert list(tmp_path.rglob("*.vault"))
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == 0
    assert [file for folder in (tmp_path, home) for file in folder.rglob("*") if file.is_file()] == []
