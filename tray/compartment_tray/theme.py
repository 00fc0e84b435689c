"""Colours, type and controls. Sun Valley's pictures have one size, so controls are drawn here, to scale."""

from __future__ import annotations

import sys
import tkinter as tk
from dataclasses import dataclass
from tkinter import font, ttk
from typing import Any

import sv_ttk
from PIL import Image, ImageDraw, ImageTk

from compartment_tray import desktop

# Pillow draws hard edges, so everything is drawn larger and then reduced.
_FINE = 4
_X11_FAMILIES = ("Inter", "Adwaita Sans", "Cantarell", "Ubuntu", "Noto Sans")


@dataclass(frozen=True)
class Palette:
    ground: str
    raised: str
    sunken: str
    line: str
    edge: str
    text: str
    muted: str
    accent: str
    accent_hover: str
    on_accent: str
    warning: str
    bad: str


# fmt: off
LIGHT = Palette(
    ground="#fbfaf8", raised="#ffffff", sunken="#efede8", line="#e8e5df", edge="#c9c5bc", text="#1d1f23",
    muted="#686b72", accent="#0f766e", accent_hover="#0b5f59", on_accent="#ffffff", warning="#8f5a00",
    bad="#b42318",
)
DARK = Palette(
    ground="#17191c", raised="#32363c", sunken="#222529", line="#2a2d32", edge="#4b5058", text="#ecedef",
    muted="#9a9fa8", accent="#4fd1bd", accent_hover="#78e0d0", on_accent="#06211d", warning="#f0b95c",
    bad="#ff8f84",
)
# fmt: on


class Theme:
    def __init__(self, root: tk.Tk, dark: bool) -> None:
        self.colours = c = DARK if dark else LIGHT
        self._root = root
        self._scale = max(1.0, (desktop.font_dpi() or root.winfo_fpixels("1i")) / 96)
        # Tk drops a picture that Python no longer refers to.
        self._pictures: list[ImageTk.PhotoImage] = []
        self._family = font.nametofont("TkDefaultFont").actual("family")
        if desktop.X11:
            installed = font.families(root)
            self._family = next((name for name in _X11_FAMILIES if name in installed), self._family)
        self.body, self.small = self._font(10), self._font(9)
        self._fonts = {
            "Strong": self._font(10, weight="bold"),
            "Title": self._font(12, weight="bold"),
            "Heading": self._font(16, weight="bold"),
            "Figure": self._font(24, weight="bold"),
            "Struck": self._font(10, overstrike=True),
        }
        sv_ttk.get_theme(root)  # Loads it.
        self._style = ttk.Style(root)
        self._style.theme_create("compartment", parent=f"sun-valley-{'dark' if dark else 'light'}")
        self._style.theme_use("compartment")
        self._style.configure(".", background=c.ground, foreground=c.text, font=self.body, borderwidth=0)
        root.configure(background=c.ground)
        self._labels()
        self._buttons()
        self._segments()
        self._switch()
        self._entry()
        self._progress()
        if desktop.X11:
            self._file_dialog()

    def px(self, length: float) -> int:
        return round(length * self._scale)

    def pad(self, before: float, after: float) -> tuple[int, int]:
        return self.px(before), self.px(after)

    def picture(self, image: Image.Image) -> ImageTk.PhotoImage:
        self._pictures.append(ImageTk.PhotoImage(image, master=self._root))
        return self._pictures[-1]

    def _font(self, points: int, **options: Any) -> font.Font:
        size = round(points * 4 / 3) if sys.platform == "darwin" else points
        return font.Font(self._root, family=self._family, size=size, **options)

    def _labels(self) -> None:
        c, configure = self.colours, self._style.configure
        for name, face in self._fonts.items():
            configure(f"{name}.TLabel", font=face)
        for name in ("Struck", "Muted"):
            configure(f"{name}.TLabel", foreground=c.muted)
        for name, colour in {"Small": c.muted, "good": c.accent, "warning": c.warning, "bad": c.bad}.items():
            configure(f"{name}.TLabel", font=self.small, foreground=colour)
        configure("Line.TFrame", background=c.line)

    def _element(self, name: str, looks: dict[str, Image.Image], **options: Any) -> str:
        """`looks` goes by Tk's states: the first that fits is shown, and "" is the look at rest."""
        states: list[Any] = [(*state.split(), self.picture(image)) for state, image in looks.items() if state]
        self._style.element_create(name, "image", self.picture(looks[""]), *states, **options)
        return name

    def _plated(self, style: str, looks: dict[str, Image.Image], inner: str = "Button.label") -> None:
        plate = self._element(f"{style}.plate", looks, border=self.px(10), padding=0, width=0, height=0)
        inside = [("Button.padding", {"sticky": "nsew", "children": [(inner, {"sticky": "nsew"})]})]
        self._layout(style, [(plate, {"sticky": "nsew", "children": inside})])

    def _layout(self, style: str, layout: Any) -> None:
        self._style.layout(style, layout)

    def _plate(self, fill: str, *edges: tuple[str, int], ground: str | None = None) -> Image.Image:
        scaled = [(colour, self.px(width)) for colour, width in edges]
        return _rounded((self.px(96), self.px(40)), self.px(8), ground or self.colours.ground, fill, *scaled)

    def _padding(self, across: int, down: int) -> tuple[int, int]:
        return self.px(across), self.px(down)

    def _buttons(self) -> None:
        c, plate = self.colours, self._plate
        ring, edge = (c.accent, 2), (c.edge, 1)
        plain = {"disabled": plate(c.sunken), "focus": plate(c.ground, ring), "active": plate(c.sunken, edge)}
        self._plated("TButton", plain | {"": plate(c.ground, edge)})
        quiet = {"focus": plate(c.ground, ring), "active !disabled": plate(c.sunken), "": plate(c.ground)}
        self._plated("Quiet.TButton", quiet)
        accent = {"disabled": plate(c.sunken), "focus": plate(c.accent, ring, (c.ground, 2))}
        self._plated("Accent.TButton", accent | {"active": plate(c.accent_hover), "": plate(c.accent)})
        configure = self._style.configure
        configure("TButton", padding=self._padding(14, 7), anchor="center", width=0)
        configure("Accent.TButton", padding=self._padding(14, 11), foreground=c.on_accent)
        configure("Accent.TButton", font=self._fonts["Strong"])
        configure("Row.TButton", padding=self._padding(12, 6), font=self.small)
        configure("Quiet.TButton", padding=self._padding(8, 6), foreground=c.muted, font=self.small)
        configure("Link.Quiet.TButton", foreground=c.accent)
        self._style.map("TButton", foreground=[("disabled", c.muted)])

    def _segments(self) -> None:
        c = self.colours
        self._plated("Track.TFrame", {"": self._plate(c.sunken)}, inner="Frame.padding")
        looks = {
            "focus selected": self._plate(c.raised, (c.accent, 2), ground=c.sunken),
            "focus": self._plate(c.sunken, (c.accent, 2), ground=c.sunken),
            "selected": self._plate(c.raised, (c.line, 1), ground=c.sunken),
            "": self._plate(c.sunken, ground=c.sunken),
        }
        self._plated("Segment.TButton", looks)
        self._style.configure("Segment.TButton", padding=self._padding(4, 6), foreground=c.muted)
        self._style.map("Segment.TButton", foreground=[("selected", c.text), ("active", c.text)])

    def _switch(self) -> None:
        c, px = self.colours, self.px

        def look(track: str, knob: str, ring: str, on: bool) -> Image.Image:
            shape = _rounded((px(46), px(30)), px(15), c.ground, track, (ring, px(2)), (c.ground, px(2)))
            return _with_knob(shape, px(7), knob, on)

        resting = c.muted if c is DARK else c.raised
        looks = {
            "disabled": look(c.sunken, c.edge, c.ground, False),
            "selected focus": look(c.accent, c.on_accent, c.accent, True),
            "selected": look(c.accent, c.on_accent, c.ground, True),
            "focus": look(c.edge, resting, c.accent, False),
            "": look(c.edge, resting, c.ground, False),
        }
        self._layout("Switch.TButton", [(self._element("Switch.track", looks), {"sticky": ""})])

    def _entry(self) -> None:
        c = self.colours
        fill = c.sunken if c is DARK else c.raised
        looks = {
            "disabled": self._plate(c.sunken),
            "invalid": self._plate(fill, (c.bad, 2)),
            "focus": self._plate(fill, (c.accent, 2)),
            "": self._plate(fill, (c.edge, 1)),
        }
        self._plated("TEntry", looks, inner="Entry.textarea")
        self._style.configure(
            "TEntry", padding=self._padding(12, 11), insertcolor=c.text, insertwidth=self.px(1)
        )
        self._style.configure("TEntry", selectbackground=c.accent, selectforeground=c.on_accent)
        self._style.configure("Search.TEntry", padding=self._padding(12, 7))
        self._style.configure("Hint.TLabel", background=fill, foreground=c.muted)

    def text_area(self, parent: tk.Misc, lines: int) -> tk.Text:
        c, gap = self.colours, self.px(10)
        area = tk.Text(parent, width=1, height=lines, wrap="word", undo=True, exportselection=False)
        area.configure(font=self.body, relief="flat", padx=gap, pady=gap, highlightthickness=self.px(1))
        area.configure(background=c.raised, foreground=c.text, insertbackground=c.text)
        area.configure(highlightbackground=c.edge, highlightcolor=c.accent)
        area.bind("<Tab>", lambda _: parent.tk.eval(f"focus [tk_focusNext {area}]") or "break")
        return area

    def _progress(self) -> None:
        c, size = self.colours, (self.px(120), self.px(3))
        trough = self._element("Busy.trough", {"": Image.new("RGB", size, c.ground)})
        bar = self._element("Busy.pbar", {"": Image.new("RGB", size, c.accent)})
        inside = [(bar, {"side": "left", "sticky": "ns"})]
        self._layout("Horizontal.TProgressbar", [(trough, {"sticky": "nsew", "children": inside})])

    def _file_dialog(self) -> None:
        """On X11 Tk draws it, and paints its list white and each name that loses the selection black."""
        c, root = self.colours, self._root
        ground = c.sunken if c is DARK else c.raised
        for option, colour in {
            "Canvas.foreground": c.text,
            "Menu.background": c.raised,
            "Menu.foreground": c.text,
            "Menu.activeBackground": c.accent,
            "Menu.activeForeground": c.on_accent,
        }.items():
            root.option_add(f"*TkFDialog*{option}", colour)
        # The dialog's list is the only canvas.
        root.bind_class("Canvas", "<Map>", f"%W configure -background {ground}")
        # A name that was selected once has no tag left to find it by.
        repaint = f"%W.cHull.canvas itemconfigure !(icon||rect||selection||selectionText) -fill {c.text}"
        root.bind_all("<<ListboxSelect>>", f"after idle {{catch {{{repaint}}}}}")


def _rounded(
    size: tuple[int, int], radius: int, ground: str, fill: str, *edges: tuple[str, int]
) -> Image.Image:
    """A rounded rectangle inside its `edges`, each a colour and a width, from the outside in."""
    image = Image.new("RGB", (size[0] * _FINE, size[1] * _FINE), ground)
    draw, inset = ImageDraw.Draw(image), 0
    for colour, width in (*edges, (fill, 0)):
        box = (inset, inset, image.width - 1 - inset, image.height - 1 - inset)
        draw.rounded_rectangle(box, max(radius * _FINE - inset - 1, 0), colour)
        inset += width * _FINE
    return image.reduce(_FINE)


def _with_knob(track: Image.Image, margin: int, colour: str, on: bool) -> Image.Image:
    side = track.height - 2 * margin
    disc = Image.new("L", (side * _FINE,) * 2)
    ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), 255)
    track.paste(colour, (track.width - margin - side if on else margin, margin), disc.reduce(_FINE))
    return track
