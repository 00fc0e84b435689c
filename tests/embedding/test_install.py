import dataclasses
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from compartment import Busy, ModelUnavailable, Vault
from compartment.embedding.install import install


class Hub(BaseHTTPRequestHandler):
    """Serves the publisher's files. The server's `spoil` changes a body, after its length was announced."""

    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.headers))
        file = hub.folder / self.path.removeprefix("/tests/tiny/resolve/abc123/")
        if not file.is_file():
            self.send_error(404)
            return b""
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        body = file.read_bytes()[start:]
        self.send_response(206 if start else 200)
        self.send_header("X-Repo-Commit", "abc123")
        self.send_header("ETag", file.stem)
        if hub.lengths or self.command == "HEAD":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.server.spoil(self.do_HEAD()))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests, server.spoil = tiny.source.notes, [], bytes
        server.lengths = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def leftovers(model):
    return [path.name for path in model.folder.parent.iterdir() if path.suffix != ".lock"]


def states(cli):
    return {model["name"]: model["state"] for model in cli("models", "list", "--json")}


def test_a_download_is_prepared_and_agrees_with_the_float_model(hub, tiny, cli):
    assert states(cli) == {"english": "bundled", "multilingual": "not installed"}
    assert cli("models", "install", "multilingual", "--json")["cosine"] >= 0.995
    assert states(cli)["multilingual"] == "installed"
    assert {file.name for file in tiny.folder.iterdir()} == {
        "LICENSE",
        "model.onnx",
        "receipt.json",
        "tokenizer.json",
    }
    assert leftovers(tiny) == ["multilingual"]


def test_installing_again_or_from_a_folder_uses_no_network(hub, tiny, cli):
    assert "Installed" in cli("models", "install", "multilingual", "--from", tiny.source.notes)
    assert "already installed" in cli("models", "install", "multilingual")
    assert "already installed" in cli("models", "install", "english")
    assert hub.requests == []


def test_a_missing_model_is_never_fetched_unasked(hub, cli, home):
    assert "compartment models install multilingual" in cli("init", "--model", "multilingual", status=31)
    assert hub.requests == []
    assert not (home / "compartment" / "memory.vault").exists()


def test_a_broken_connection_is_carried_on(hub, tiny):
    hub.spoil = lambda body: body[:1_500_000] if len(hub.requests) == 4 else body
    install(tiny)
    assert [method for method, _ in hub.requests] == ["HEAD", "GET", "HEAD", "GET", "GET"]
    assert tiny.state() == "installed"


def test_the_hub_learns_of_no_account_and_no_agent(hub, tiny, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_of_the_user")
    monkeypatch.setenv("AI_AGENT", "cursor")
    install(tiny)
    assert len(hub.requests) == 4
    for _, headers in hub.requests:
        assert "Authorization" not in headers
        assert "agent/" not in headers["User-Agent"]


def test_without_the_extra_installing_names_it_and_an_installed_model_works(tiny, cli, monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "onnx", None)
        assert "compartment-vault[multilingual]" in cli("models", "install", "multilingual", status=2)
    install(tiny, tiny.source.notes)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "already installed" in cli("models", "install", "multilingual")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda body: body[:-1] + b"?", "SHA-256 differs"),
        (lambda body: body + b"more", "Cannot download"),
        (lambda body: b"", "Cannot download"),
    ],
)
def test_a_bad_download_leaves_nothing(hub, tiny, spoil, reason):
    hub.spoil, hub.lengths = spoil, False
    with pytest.raises(ModelUnavailable, match=reason):
        install(tiny)
    assert leftovers(tiny) == []


def test_a_hub_without_the_model_is_reported_with_the_way_round(hub, tiny, tmp_path):
    hub.folder = tmp_path
    with pytest.raises(ModelUnavailable, match=r"404.*--from"):
        install(tiny)


def test_an_endpoint_that_is_no_address_is_refused(tiny, cli):
    assert "HF_ENDPOINT" in cli("models", "install", "multilingual", status=2)


def test_an_interruption_leaves_nothing(tiny):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        install(tiny, tiny.source.notes, interrupt)
    assert leftovers(tiny) == []


def test_what_a_killed_installer_left_is_not_a_model_and_is_cleared(tiny):
    draft = tiny.folder.with_name(".multilingual.installing") / "draft"
    draft.mkdir(parents=True)
    (draft / "model.onnx").write_bytes(b"half")
    assert tiny.state() == "not installed"
    install(tiny, tiny.source.notes)
    assert leftovers(tiny) == ["multilingual"]


def test_a_second_installer_is_told_to_wait(tiny):
    def meanwhile(done, total):
        with pytest.raises(Busy):
            install(tiny, tiny.source.notes)

    assert install(tiny, tiny.source.notes, meanwhile)


def test_a_folder_with_a_missing_or_other_file_is_refused_by_name(tiny, cli, tmp_path):
    shutil.copy(tiny.source.notes / "tokenizer.json", tmp_path)
    assert "model.safetensors" in cli("models", "install", "multilingual", "--from", tmp_path, status=18)
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    assert "revision abc123" in cli("models", "install", "multilingual", "--from", tmp_path, status=31)
    assert leftovers(tiny) == []


def test_a_model_that_strays_from_the_float_one_is_not_installed(tiny, tmp_path):
    notes = shutil.copytree(tiny.source.notes, tmp_path / "notes")
    wider = tiny.source.read("architecture") | {"local_attention": 128}
    (notes / "architecture.json").write_text(json.dumps(wider))
    with pytest.raises(ModelUnavailable, match="strays"):
        install(dataclasses.replace(tiny, source=dataclasses.replace(tiny.source, notes=notes)), notes)
    assert leftovers(tiny) == []


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "receipt.json"])
def test_a_damaged_model_is_named_and_installing_mends_it(installed, cli, tmp_path, passphrase, name):
    (installed.folder / name).write_bytes(b"[]")
    with pytest.raises(ModelUnavailable, match="is damaged"):
        Vault.create(tmp_path / "new.vault", passphrase, model="multilingual")
    cli("models", "install", "multilingual", "--from", installed.source.notes)
    assert states(cli)["multilingual"] == "installed"


def test_a_new_recipe_outdates_what_was_prepared(installed):
    source = dataclasses.replace(installed.source, recipe=2)
    assert dataclasses.replace(installed, source=source, sha256=source.identity).state() == "outdated"


def test_an_unknown_model_is_refused_with_the_choices(cli):
    assert "english, multilingual" in cli("models", "install", "klingon", status=2)
