"""What every page is made of: its address, its template, and the words for numbers and times."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from itertools import groupby
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from compartment import InvalidInput, Memory, Page
from compartment.cli.output import counted
from compartment.records import BIN_DAYS
from compartment.text.display import UNPRINTABLE
from compartment.text.terms import STOP_TERMS, terms

T = TypeVar("T")

_FOLDERS = re.compile(r"(?<!\S)(?:[A-Z]:)?[/\\][^\s*]*[/\\]")
# Thai, kana and Han, which put no space between words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_START_OF_HASH = re.compile(r"[0-9a-f]{6,}")


def link(path: str, /, **values: object) -> str:
    """Return an address with the values that are not empty. A list repeats its name."""
    query = urlencode({name: value for name, value in values.items() if value}, doseq=True)
    return f"{path}?{query}" if query else path


@dataclass(frozen=True)
class Address:
    path: str
    values: Sequence[tuple[str, str]] = ()

    @classmethod
    def of(cls, request: Request) -> Self:
        given = [*request.path_params.items(), *request.query_params.multi_items()]
        return cls(request.scope["path"], [(name, value.strip()) for name, value in given if value.strip()])

    def get(self, name: str) -> Any:
        """Return a value as it was typed, or None. The vault checks it."""
        return next(iter(self.all(name)), None)

    def all(self, name: str) -> list[str]:
        return list(dict.fromkeys(value for given, value in self.values if given == name))

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self.get(name) for name in names}

    def offset(self) -> int:
        """Return how many items were on earlier pages, of a list that `page_of` cuts."""
        cursor = self.get("cursor") or "0"
        if not re.fullmatch("[0-9]{1,6}", cursor):
            raise InvalidInput("That is no place in this list.", "Start again at its first page.")
        return int(cursor)

    def page_of(self, items: Sequence[T], size: int) -> Page[T]:
        end = self.offset() + size
        return Page(items[end - size : end], len(items), str(end) if end < len(items) else None)

    def whole(self) -> str:
        """Return this address for a link back to it, less its own way back."""
        return self.but(cursor=self.get("cursor"), back=None)

    def back(self, default: str) -> str:
        given = self.get("back") or ""
        return given if re.match(r"/(?:[a-z?]|$)", given) else default

    def but(self, **changes: object) -> str:
        """Return this address with some values changed. A cursor holds only for the listing that gave it."""
        kept = {name: self.all(name) for name, _ in self.values if name != "cursor"}
        return link(self.path, **{**kept, **changes})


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


def erased(memory: Memory) -> datetime | None:
    """Return the earliest time at which a memory in the bin is erased."""
    since = memory.forgotten or memory.expires
    return since + timedelta(days=BIN_DAYS) if since else None


def without_folders(reason: str) -> str:
    return _FOLDERS.sub("", reason)


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5 or unit == "GB":
            break
        count /= 1000
    return f"{count:.1f} {unit}" if count < 10 and unit != "B" else f"{count:,.0f} {unit}"


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """Cut a text into pieces, each with whether it matches."""
    wanted = set(terms(query)) - STOP_TERMS
    hashes = tuple(_START_OF_HASH.findall(query.lower()))
    spans = [
        word.span()
        for word in _WORD.finditer(text)
        if wanted.intersection(terms(word[0])) or word[0].lower().startswith(hashes)
    ]
    for term in filter(_UNSPACED_RUN.fullmatch, wanted):
        spans += (found.span() for found in re.finditer(term, text))
    places = {place for span in spans for place in range(*span)}
    return [
        ("".join(text[place] for place in run), matches)
        for matches, run in groupby(range(len(text)), places.__contains__)
    ]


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
    "erased": erased,
    "json": partial(json.dumps, ensure_ascii=False),
    "marked": marked,
    "moment": moment,
    "near_day": near_day,
    "number": "{:,}".format,
    "size": size,
    "without_folders": without_folders,
}
