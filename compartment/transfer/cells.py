"""Table cells that a spreadsheet shows instead of running."""

from __future__ import annotations

import re

# Apostrophes already in front count too, so that `unguard` can undo `guard` for any text.
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]|'*[\t\r\n]")


def guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
