"""Templates, and the words in which they give numbers and times."""

from __future__ import annotations

import re
from datetime import date, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from compartment.cli.output import counted
from compartment.text.display import UNPRINTABLE
from compartment_dashboard.address import Address, link
from compartment_dashboard.marking import marked

_FOLDERS = re.compile(r"(?<!\S)(?:[A-Z]:)?[/\\][^\s*]*[/\\]")


def render(template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(context), status)


def notice(state: str, status: int = 200, *, here: Address | None = None, **context: Any) -> HTMLResponse:
    return render("notice", status, state=state, here=here or Address(""), **context)


def _shown(value: object) -> object:
    """Spell out the characters that would hide or reorder stored text. Escaping follows."""
    if type(value) is str:
        return UNPRINTABLE.sub(
            lambda found: found[0] if found[0] in "\t\r\n" else ascii(found[0])[1:-1], value
        )
    return "" if value is None else value


def _local(value: datetime) -> datetime:
    try:
        return value.astimezone()
    except (OverflowError, OSError, ValueError):
        # The system's zone rules do not reach the ends of the calendar.
        return value


def _date_of(value: date) -> date:
    return _local(value).date() if isinstance(value, datetime) else value


def day(value: date) -> str:
    local = _date_of(value)
    return f"{local.day} {local:%b} {local.year}"


def moment(value: datetime) -> str:
    """Give the end of a day as that day."""
    local = _local(value)
    return day(value) if f"{local:%H%M%S}" == "235959" else f"{day(value)}, {local:%H:%M}"


def near_day(value: date) -> str:
    days = (_date_of(value) - datetime.now().astimezone().date()).days
    if abs(days) <= 1:
        return ("yesterday", "today", "tomorrow")[days + 1]
    if abs(days) < 14:
        return f"in {days} days" if days > 0 else f"{-days} days ago"
    return day(value)


def without_folders(reason: str) -> str:
    return _FOLDERS.sub("", reason)


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5 or unit == "GB":
            break
        count /= 1000
    return f"{count:.1f} {unit}" if count < 10 and unit != "B" else f"{count:,.0f} {unit}"


_TEMPLATES = Environment(
    loader=PackageLoader("compartment_dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["link"] = link
_TEMPLATES.filters |= {
    "counted": counted,
    "day": day,
    "marked": marked,
    "moment": moment,
    "near_day": near_day,
    "number": "{:,}".format,
    "size": size,
    "without_folders": without_folders,
}
