"""Table cells that a spreadsheet shows instead of running."""

from __future__ import annotations

import re

# A spreadsheet that is set to split at semicolons or tabs starts a cell there too.
_CELL_START = r"(^|[;\t\r\n])"
# Apostrophes already in front count, so that `unguard` can undo `guard` for any text.
_FORMULA = r"""(?=['" ]*[=+\-@＝＋－＠])"""


def guard(cell: str) -> str:
    return re.sub(_CELL_START + _FORMULA, r"\1'", cell)


def unguard(cell: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", r"\1", cell)
