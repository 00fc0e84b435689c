"""What the user's desktop prefers and offers."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from contextlib import closing, suppress

X11 = sys.platform not in ("win32", "darwin")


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
