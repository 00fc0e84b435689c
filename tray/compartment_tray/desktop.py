"""The user's desktop: what it prefers and offers, and the entries through which it starts the panel."""

from __future__ import annotations

import io
import os
import plistlib
import re
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from compartment import paths
from compartment.files import file_errors, write_atomically

X11 = sys.platform not in ("win32", "darwin")
_NAME = "compartment-panel"
_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def prefers_dark() -> bool:
    if sys.platform == "win32":
        import winreg

        personalize = r"Software\Microsoft\Windows\CurrentVersion\Themes\Personalize"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, personalize) as key:
            return not winreg.QueryValueEx(key, "AppsUseLightTheme")[0]
        return False
    if sys.platform == "darwin":
        answer = _output("defaults", "read", "-g", "AppleInterfaceStyle")
    else:
        asking = ("gsettings", "get", "org.gnome.desktop.interface")
        answer = os.environ.get("GTK_THEME") or _output(*asking, "color-scheme") + _output(
            *asking, "gtk-theme"
        )
    return "dark" in answer.lower()


def claim_real_pixels() -> None:
    """Keep Windows from stretching the window on a dense screen. This must come before the first window."""
    if sys.platform == "win32":
        import ctypes

        with suppress(OSError):
            ctypes.windll.shcore.SetProcessDpiAwareness(1)


def font_dpi() -> float | None:
    """Return the density at which X11 draws text. Desktops set it, and leave the screen's own at 96."""
    if not X11:
        return None
    from Xlib import Xatom
    from Xlib.display import Display
    from Xlib.error import DisplayError

    try:
        display = Display()
    except DisplayError:
        # Xlib understands fewer kinds of X authority than Tk does.
        return None
    with closing(display):
        resources = display.screen(0).root.get_full_property(Xatom.RESOURCE_MANAGER, Xatom.STRING)
    found = resources and re.search(rb"^Xft\.dpi:\s*(\d+)", resources.value, re.MULTILINE)
    return float(found[1]) if found else None


def has_tray() -> bool:
    if not X11:
        return True
    from Xlib.display import Display

    with closing(Display()) as display:
        tray = display.intern_atom(f"_NET_SYSTEM_TRAY_S{display.get_default_screen()}")
        return bool(display.get_selection_owner(tray))


def _output(*command: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, text=True, timeout=2, check=False).stdout
    return ""


class Launchers:
    def __init__(self, vault: str, keyfile: str | None) -> None:
        python = Path(sys.executable)
        if sys.platform == "win32" and python.with_name("pythonw.exe").exists():
            python = python.with_name("pythonw.exe")
        self._command = [str(python), "-P", "-m", "compartment", "--vault", vault]
        self._command += ["--keyfile", keyfile, "panel"] if keyfile else ["panel"]
        if os.environ.get("COMPARTMENT_HOME"):
            self._command += ["--home", paths.home()]
        data = _xdg("XDG_DATA_HOME", ".local/share")
        self._menu_entry = data / "applications" / f"{_NAME}.desktop"
        self._icon = data / "icons" / f"{_NAME}.png"
        at_login = [*self._command, "--hidden"]
        if sys.platform == "win32":
            self._login = _RunValue(subprocess.list2cmdline(at_login))
        elif sys.platform == "darwin":
            # Without the last key, quitting the panel would take its children along.
            agent = {
                "Label": _NAME,
                "ProgramArguments": at_login,
                "RunAtLoad": True,
                "AbandonProcessGroup": True,
            }
            self._login = _File(
                Path.home() / "Library/LaunchAgents" / f"{_NAME}.plist", plistlib.dumps(agent)
            )
        else:
            folder = _xdg("XDG_CONFIG_HOME", ".config") / "autostart"
            self._login = _File(folder / f"{_NAME}.desktop", self._desktop_entry(at_login))

    def starts_at_login(self) -> bool:
        return self._login.is_written()

    def start_at_login(self, on: bool) -> None:
        if on:
            self._login.write()
        else:
            self._login.remove()

    def add_to_menu(self) -> None:
        for file in self._menu_files():
            if not file.is_written():
                file.write()

    def remove(self) -> None:
        self._login.remove()
        for path in (self._icon, self._menu_entry):
            _File(path, b"").remove()

    def _menu_files(self) -> list[_File]:
        if sys.platform in ("win32", "darwin"):
            return []
        # Removing the entries must work without the `panel` extra.
        from compartment_tray.tray import padlock

        picture = io.BytesIO()
        padlock(256, unlocked=True).save(picture, "PNG")
        return [
            _File(self._icon, picture.getvalue()),
            _File(self._menu_entry, self._desktop_entry(self._command)),
        ]

    def _desktop_entry(self, command: list[str]) -> bytes:
        quoted = ('"' + re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%") + '"' for word in command)
        fields = {
            "Type": "Application",
            "Name": "Compartment",
            "Comment": "Unlock and lock your agents' memory",
            "Exec": " ".join(quoted),
            "Icon": str(self._icon),
            "Categories": "Utility;",
            "StartupWMClass": "Compartment",
        }
        lines = (f"{key}={value}".replace("\\", "\\\\").replace("\n", "\\n") for key, value in fields.items())
        return os.fsencode("\n".join(["[Desktop Entry]", *lines, ""]))


class _File:
    def __init__(self, path: Path, content: bytes) -> None:
        self._path = path
        self._content = content

    def is_written(self) -> bool:
        with suppress(OSError):
            return self._path.read_bytes() == self._content
        return False

    def write(self) -> None:
        with file_errors("write", self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(self._path, mode=0o644) as file:
            file.write(self._content)

    def remove(self) -> None:
        with file_errors("remove", self._path):
            self._path.unlink(missing_ok=True)


if sys.platform == "win32":
    import winreg

    class _RunValue:
        def __init__(self, command: str) -> None:
            self._command = command

        def is_written(self) -> bool:
            with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
                return bool(winreg.QueryValueEx(key, _NAME)[0] == self._command)
            return False

        def write(self) -> None:
            with file_errors("write", _RUN_KEY), winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
                winreg.SetValueEx(key, _NAME, 0, winreg.REG_SZ, self._command)

        def remove(self) -> None:
            with (
                file_errors("write", _RUN_KEY),
                suppress(FileNotFoundError),
                winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key,
            ):
                winreg.DeleteValue(key, _NAME)


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)
