"""The real panel on a virtual screen. Starting one takes a second, so each test is a short visit."""

import json
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from PIL import ImageGrab

import compartment
from compartment import Vault
from compartment_integrations import hosts
from panel.screen import require, running, until, virtual_screen, xdotool

pytestmark = pytest.mark.slow


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text("utf-8")
    except OSError:
        return True


def test_only_the_right_passphrase_unlocks_and_a_lock_leaves_no_text_behind(start, path, passphrase):
    with Vault.open(path, passphrase) as vault:
        vault.store("The door code is [exit] $4417 {.")
    panel = start()
    panel.type("not the passphrase")
    panel.find("Wrong passphrase")
    assert not compartment.is_unlocked()

    panel.type(passphrase)
    panel.find("The door code is [exit] $4417 {.")
    assert passphrase not in panel.texts(hidden=True)

    panel.click("Lock")
    panel.find("Your vault is locked")
    until(lambda: not compartment.is_unlocked())
    assert "4417" not in str(panel.texts(hidden=True))


def test_a_first_run_creates_the_vault_without_the_panel_loading_cipher_or_model(start, passphrase):
    panel = start()
    panel.find("~/compartment/memory.vault")
    panel.type(passphrase, "a slip")
    panel.find("The two passphrases differ")
    panel.type(passphrase)
    panel.find("Creating…")
    panel.find("Nothing remembered yet")
    assert compartment.connect().status().memories == 0

    xdotool("key", "ctrl+4")
    panel.click("Change passphrase")
    panel.type(passphrase, "another long passphrase", "another long passphrase")
    panel.find("Passphrase changed.")
    assert panel.look()["heavy"] == []
    compartment.lock()
    compartment.unlock("another long passphrase")


def test_a_person_finds_corrects_pins_and_reviews(start, unlocked):
    vault = compartment.connect()
    wrong = vault.store("The accountant is Ruth Adlr.").memory
    vault.store_many([f"Server {number} is in rack {number}." for number in range(6)])
    who = (
        "Because the audit of the warehouse management system takes place in the northern building, "
        "Noor from the accounting department working with external auditors is"
    )
    allergy = vault.store(f"{who} allergic to shellfish.").memory
    vault.store(f"{who} no longer allergic to shellfish.")
    panel = start()
    panel.click("Review 1")
    panel.find("Does the newer replace the older?")
    panel.find(f"{who} no longer allergic to shellfish.")
    panel.click("Yes")
    panel.find("Nothing to review")
    assert vault.get(allergy.id).superseded_by

    xdotool("key", "ctrl+f")
    panel.type("accountant")
    panel.find("The accountant is Ruth Adlr.")
    panel.click("Edit")
    panel.find("Edit a memory")
    xdotool("key", "BackSpace", "BackSpace", "e", "r", "period")
    panel.click("Pin it")
    panel.click("Save")
    panel.find("Pinned")
    assert (vault.get(wrong.id).text, vault.get(wrong.id).pinned) == ("The accountant is Ruth Adler.", True)

    panel.click("Lock")
    panel.find("Your vault is locked")
    assert "accountant" not in str(panel.texts(hidden=True))


def test_it_follows_changes_made_elsewhere_and_forgets_with_undo(start, unlocked):
    panel, vault = start(), compartment.connect(agent="codex")
    panel.find("Nothing remembered yet")
    vault.store("Marek owns billing.")
    panel.find("codex · just now")

    panel.click("Forget")
    panel.find("Undo")
    assert vault.recent() == []
    xdotool("key", "space")
    panel.find("Forget", "TButton")
    assert [memory.text for memory in vault.recent()] == ["Marek owns billing."]

    vault.store("Staging is open to all.", quarantined=True)
    panel.find("Quarantined · codex")

    compartment.lock()
    panel.find("Your vault is locked")
    assert "Marek" not in str(panel.texts(hidden=True))


def test_settings_and_agents_are_changed_by_mouse_and_keyboard(start, unlocked, home):
    (home / ".claude").mkdir()
    panel, settings = start(), compartment.connect().settings
    panel.click("Agents")
    panel.click("Connect")
    panel.find("● Connected")
    assert (
        str(unlocked)
        in json.loads((home / ".claude.json").read_text("utf-8"))["mcpServers"]["compartment"]["args"]
    )

    panel.click("Agents")
    xdotool("key", "Right")
    panel.find("Capture hook", state="selected")
    panel.find("Needs a pack")
    xdotool("key", "Tab", "space", "Tab", "Return")
    panel.click("15 min")
    panel.find("Locks after 15 minutes")
    changed = [settings[name] for name in ("capture_memory_files", "reference_facts", "auto_lock_minutes")]
    assert changed == [False, True, 15]
    assert hosts.hooks_installed()

    panel.click("Start at login")
    panel.find("Start at login", state="selected")
    assert str(unlocked) in (home / ".config/autostart/compartment-panel.desktop").read_text("utf-8")


def test_without_a_tray_closing_the_window_ends_the_panel(start, path):
    panel = start()
    panel.find("", "TEntry", "focus")
    children = panel.children()
    xdotool("key", "ctrl+w")
    assert panel.process.wait(20) == 0
    assert all(map(has_ended, children))


def test_the_file_dialog_is_dark_and_legible_in_the_dark_theme(start, path, display, home):
    for name in ("a.key", "b.key"):
        (home / name).touch()
    panel = start("--theme", "dark")
    panel.click("Use a keyfile")
    place = until(
        lambda: xdotool("search", "--onlyvisible", "--name", "^Keyfile$", "getwindowgeometry", "--shell")
    )
    left, top = (int(dict(line.split("=") for line in place.split())[name]) for name in "XY")

    def is_light_on_dark():
        box = (left + 28, top + 52, left + 200, top + 150)
        shades = ImageGrab.grab(box, xdisplay=display).convert("L").histogram()
        return sum(shades[20:60]) > sum(shades[200:]) > 0 and not any(shades[:20])

    until(is_light_on_dark)
    xdotool("mousemove", left + 40, top + 58, "click", 1, "key", "Down", "Down", "Down")
    panel.look()  # Tk has handled the keys and drawn by the time that it answers.
    until(is_light_on_dark)
    xdotool("key", "Return")
    assert panel.find("Keyfile: b.key")


def test_it_starts_on_a_display_whose_cookie_is_for_any_host(start, path, home, monkeypatch):
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", b"sixteen bytes ok")
    cookie = home / "cookie"
    cookie.write_bytes(b"\xff\xff" + b"".join(len(field).to_bytes(2) + field for field in fields))
    with virtual_screen(options=["-auth", cookie]) as display:
        monkeypatch.setenv("DISPLAY", display)
        monkeypatch.setenv("XAUTHORITY", str(cookie))
        panel = start()
        assert panel.find("Your vault is locked")
        panel.process.kill()


def test_the_tray_icon_shows_the_state_and_brings_the_one_window_back(start, unlocked, display, process):
    require("trayer")

    def icon_is(colour):
        corner = ImageGrab.grab((960, 1360, 1000, 1400), xdisplay=display)
        return any(seen == colour and count > 100 for count, seen in corner.getcolors(1600))

    place = ["--edge", "bottom", "--align", "right", "--widthtype", "request", "--height", "32"]
    with running("trayer", *place, stderr=subprocess.DEVNULL):
        panel = start()
        until(lambda: icon_is((0x0F, 0x76, 0x6E)))
        xdotool("key", "ctrl+l")
        until(lambda: icon_is((0x4A, 0x51, 0x60)))

        xdotool("key", "ctrl+w")
        until(lambda: panel.texts() == [])
        xdotool("mousemove", 984, 1384, "click", 1)
        panel.find("", "TEntry", "focus")

        xdotool("key", "ctrl+w")
        until(lambda: panel.texts() == [])
        assert "already running" in process("panel").stdout
        panel.find("Your vault is locked")

        [icon] = panel.children()
        panel.process.kill()
        until(lambda: has_ended(icon))


def test_every_click_opens_the_one_dashboard_which_ends_with_the_panel(start, unlocked, home, monkeypatch):
    opened, browser = home / "opened", home / "browser"
    opened.touch()
    browser.write_text('#!/bin/sh\necho "$1$COMPARTMENT_PASSPHRASE" >> "$HOME/opened"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", "leaked")
    compartment.connect().store("Marek owns billing.")
    panel = start()

    def click():
        before = opened.read_text("utf-8")
        panel.click("Open dashboard")
        return until(lambda: opened.read_text("utf-8").removeprefix(before).strip())

    def visit(address):
        with build_opener(ProxyHandler({}), HTTPCookieProcessor()).open(address) as page:
            return page.read().decode()

    first = click()
    assert "leaked" not in first
    assert "Marek owns billing." in visit(first)
    with pytest.raises(HTTPError, match="403"):
        visit(first)
    second = click()
    assert urlsplit(second).port == urlsplit(first).port
    assert "Marek owns billing." in visit(second)

    children = panel.children()
    assert children
    panel.process.kill()
    until(lambda: all(map(has_ended, children)))
