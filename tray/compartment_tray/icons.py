"""Pictures, drawn at the size that the screen needs."""

from __future__ import annotations

from PIL import Image, ImageDraw

# Pillow draws hard edges, so everything is drawn larger and then reduced.
_FINE = 4
_OPEN, _SHUT = "#0f766e", "#4a5160"


def mark(size: int, unlocked: bool, *, rounded: bool = True) -> Image.Image:
    """A padlock on a tile. Its shape tells the state as well as its colour does."""
    tile = _OPEN if unlocked else _SHUT
    image = Image.new("RGBA", (size * _FINE,) * 2, tile + ("00" if rounded else "ff"))
    draw, unit = ImageDraw.Draw(image), size * _FINE / 64

    def shape(box: tuple[float, float, float, float], radius: float, colour: str) -> None:
        draw.rounded_rectangle([round(edge * unit) for edge in box], int(radius * unit), colour)

    shape((0, 0, 63.9, 63.9), 15, tile)
    body, shackle = (12, 31) if unlocked else (17, 21.5)
    shape((shackle, 12, shackle + 21, 44), 10.4, "white")
    shape((shackle + 4.5, 16.5, shackle + 16.5, 44), 5.9, tile)
    if unlocked:
        shape((shackle + 12, 27, shackle + 23, 46), 0, tile)
        shape((shackle + 16.5, 24, shackle + 21, 29.5), 2.1, "white")
    shape((body, 29, body + 30, 51), 5, "white")
    shape((body + 12.75, 35.5, body + 17.25, 44.5), 2.1, tile)
    return image.reduce(_FINE)


def plate(size: tuple[int, int], radius: int, ground: str, fill: str, *edges: tuple[str, int]) -> Image.Image:
    """A rounded rectangle inside its `edges`, each a colour and a width, from the outside in."""
    image = Image.new("RGB", (size[0] * _FINE, size[1] * _FINE), ground)
    draw, inset = ImageDraw.Draw(image), 0
    for colour, width in (*edges, (fill, 0)):
        box = (inset, inset, image.width - 1 - inset, image.height - 1 - inset)
        draw.rounded_rectangle(box, max(radius * _FINE - inset - 1, 0), colour)
        inset += width * _FINE
    return image.reduce(_FINE)


def with_knob(track: Image.Image, margin: int, colour: str, on: bool) -> Image.Image:
    side = track.height - 2 * margin
    disc = Image.new("L", (side * _FINE,) * 2)
    ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), 255)
    track.paste(colour, (track.width - margin - side if on else margin, margin), disc.reduce(_FINE))
    return track
