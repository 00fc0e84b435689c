"""What each kind of time phrase means in days. A reader returns None if its match only looks like a date."""

from __future__ import annotations

import calendar
import re
from datetime import date, timedelta

from compartment.text.dates import add_months, add_units

Days = tuple[date, date]
DAY = timedelta(days=1)

_NUMBER_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
COUNT = rf"[0-9]{{1,3}}|(?:a )?(?:couple(?: of)?|few)|{_NUMBER_WORDS}|a"
UNIT = "day|week|month|year"
WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    r"|(?:январ|феврал|апрел|ию[нл]|сентябр|октябр|ноябр|декабр)[ьяе]|(?:март|август)[ае]?|ма[йяе])"
)
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
SEASONS |= {"весной": 3, "летом": 6, "осенью": 9, "зимой": 12}
NAMED_DAYS = {
    name: days_back
    for days_back, names in enumerate(
        [
            "today|tonight|this morning|this afternoon|this evening|сегодня|今天|今日",
            "yesterday|last night|вчера|昨天|昨晚|昨日",
            "the day before yesterday|day before yesterday|позавчера|前天",
        ]
    )
    for name in names.split("|")
}

_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS.split("|"), 1)}
_NUMBERS |= {word: number for number, word in enumerate("一二三四五六七八九十", 1)}
_NUMBERS |= {"两": 2, "два": 2, "две": 2, "три": 3, "четыре": 4, "пять": 5, "couple": 2, "few": 3}
_UNIT_STEMS = {
    "day": ("day", "д", "天"),
    "week": ("week", "нед", "周", "星期", "礼拜"),
    "month": ("month", "мес", "月"),
    "year": ("year", "год", "лет", "年"),
    "hour": ("hour",),
}
_MONTH_STEMS = (
    "jan feb mar apr may jun jul aug sep oct nov dec янв фев мар апр ма июн июл авг сен окт ноя дек"
)
_WEEKDAY_STEMS = "mon tue wed thu fri sat sun пон вто сре чет пят суб вос 一 二 三 四 五 六 日"
_PLACES = {"sec": 1, "2nd": 1, "mid": 1, "сер": 1, "thi": 2, "3rd": 2, "fou": 3, "4th": 3}
_ALSO_NAMES = ("jan", "april", "may", "june", "august")
# Nobody who says "two weeks ago" means exactly fourteen days.
_MARGIN_DAYS = {"day": 0, "week": 3, "month": 15, "year": 182}

_CUE = re.compile(r"\b(?:in|during|throughout|as of|month of|year|в|за) $", re.IGNORECASE)
_WEAK_CUE = re.compile(r"\b(?:since|until|till|before|after|с|до|после) $", re.IGNORECASE)
_DAY_CUE = re.compile(r"\b(?:on|since|of|before|after|until|between|and) (?:the )?$", re.IGNORECASE)
_SEASON_CUE = re.compile(r"\b(?:in|during|over) the $", re.IGNORECASE)
_RANGE_JOINT = " (?:and|to|through|until) "
_COUNTED = re.compile(r"-[a-z]| (?!(?:was|is|has|as|does|this|his|its)\b)(?:[a-z]+s|[kmg]i?b|px)\b", re.I)


def read_count(words: str | None) -> int:
    word = (words or "").lower().removeprefix("a ").removesuffix(" of")
    return int(word) if word.isdecimal() else _NUMBERS.get(word, 1)


def read_weekday(word: str) -> int:
    return _index_of(word, _WEEKDAY_STEMS) % 7


def part_of(days: Days, part: str) -> Days:
    """Narrow the days to a part such as `early`, `end of` or `second week of`."""
    first, last = days
    if part in ("", "earlier"):
        return days
    length, place = (last - first).days + 1, _PLACES.get(part[:3], 0)
    from_end = part.startswith(("last", "late", "end", "конце"))
    if "weekend" in part:
        saturdays = [day for n in range(length) if (day := first + DAY * n).weekday() == calendar.SATURDAY]
        saturday = saturdays[-1 if from_end else min(place, len(saturdays) - 1)]
        return saturday, saturday + DAY
    size = 14 if "two" in part else 7 if "week" in part else -(-length // (2 if "half" in part else 3))
    start = max(first, last - DAY * (size - 1)) if from_end else min(last, first + DAY * size * place)
    return start, min(last, start + DAY * (size - 1))


def named_day(match: re.Match[str], today: date) -> Days:
    day = today - DAY * NAMED_DAYS[match["name"].lower()]
    return day, day


def calendar_unit(match: re.Match[str], today: date) -> Days:
    """Weeks run from Monday to Sunday."""
    unit = _unit_of(match)
    day = add_units(today, -_means_previous(match["which"]), unit)
    if unit == "day":
        return day, day
    if unit == "week":
        monday = day - DAY * day.weekday()
        return monday, monday + DAY * 6
    return _months(day.year, day.month, 1) if unit == "month" else _months(day.year, 1, 12)


def weekend(match: re.Match[str], today: date) -> Days:
    saturday = today - DAY * ((today.weekday() - calendar.SATURDAY) % 7)
    if today.weekday() >= calendar.SATURDAY and _means_previous(match[0]):
        saturday -= DAY * 7
    return saturday, saturday + DAY


def stretch_back(match: re.Match[str], today: date) -> Days:
    count, unit = read_count(match["count"]), _unit_of(match)
    return (today + DAY * (-count // 24) if unit == "hour" else add_units(today, -count, unit)), today


def ago(match: re.Match[str], today: date) -> Days:
    count, unit = read_count(match["count"]), _unit_of(match)
    vague = any(word in match[0].lower() for word in ("few", "couple"))
    first, last = add_units(today, -count - 2 * vague, unit), add_units(today, -count + vague, unit)
    return first - DAY * _MARGIN_DAYS[unit], last + DAY * _MARGIN_DAYS[unit]


def weekday(match: re.Match[str], today: date) -> Days:
    back = today.weekday() - read_weekday(match["weekday"])
    if week := match.groupdict().get("week"):
        back += 7 * _means_previous(week)
    else:
        back = back % 7 or 7 * _means_previous(match["which"])
    return today - DAY * back, today - DAY * back


def one_day(match: re.Match[str], today: date) -> Days | None:
    """A day of a month, or a run such as "11 to 15 August"."""
    month, day, year = _month_of(match), int(match["day"]), _stated_year(match, today)
    if year is None:
        # "Option 2 may fail" names no day.
        if match["month"] == "may" and not _follows(_DAY_CUE, match):
            return None
        year = today.year - ((month, day) > (today.month, today.day))
        while (month, day) == (2, 29) and not calendar.isleap(year):
            year -= 1
    return date(year, month, day), date(year, month, max(day, int(match.groupdict().get("until") or day)))


def whole_month(match: re.Match[str], today: date) -> Days | None:
    month, name, groups = _month_of(match), match["month"], match.groupdict()
    if (year := _stated_year(match, today)) is not None:
        return _months(year, month, 1)
    after = match.string[match.end() : match.end() + 2]
    if after in ("'s", "’s") or (name == "may" and match[0].lower() == "this may"):
        return None
    cued = groups.get("part") or groups.get("latest") or name.isdecimal() or _follows(_CUE, match)
    # "Before April did" speaks of a person.
    weakly_cued = _follows(_WEAK_CUE, match) and not (name.lower() in _ALSO_NAMES and after.startswith(" "))
    return _latest(match, today, month, 1) if cued or weakly_cued or _in_range(match, MONTH) else None


def season(match: re.Match[str], today: date) -> Days | None:
    """Seasons are the northern ones."""
    month = SEASONS[match["season"].lower()]
    if (year := _stated_year(match, today)) is not None:
        # A year has two winters, and people call either by its number.
        return _months(year, 1, 14) if month == SEASONS["winter"] else _months(year, month, 3)
    cued = match["latest"] or match["part"] or _follows(_SEASON_CUE, match)
    # With a capital, Spring is more often the framework.
    return _latest(match, today, month, 3) if cued and match["season"] != "Spring" else None


def quarter(match: re.Match[str], today: date) -> Days:
    return _months(int(match["year"]), int(match["quarter"]) * 3 - 2, 3)


def whole_year(match: re.Match[str], today: date) -> Days | None:
    """A bare number is a year in "in 2022", and not in "port 2022" or "in 2048 pixels"."""
    cued = _follows(_CUE, match) or _follows(_WEAK_CUE, match) or _in_range(match, "[12][0-9]{3}")
    if match[0] != match["year"] or (cued and not _COUNTED.match(match.string, match.end())):
        return _months(int(match["year"]), 1, 12)
    return None


def _index_of(word: str, stems: str) -> int:
    return [word.lower().startswith(stem) for stem in stems.split()].index(True)


def _month_of(match: re.Match[str]) -> int:
    name = match["month"]
    return int(name) if name.isdecimal() else _index_of(name, _MONTH_STEMS) % 12 + 1


def _unit_of(match: re.Match[str]) -> str:
    return next(
        (unit for unit, stems in _UNIT_STEMS.items() if match["unit"].lower().startswith(stems)), "day"
    )


def _means_previous(word: str | None) -> bool:
    return (word or "").lower().startswith(("last", "this past", "прошл", "上", "去"))


def _stated_year(match: re.Match[str], today: date) -> int | None:
    if which := match.groupdict().get("which"):
        return today.year - _means_previous(which)
    return int(match["year"]) if match["year"] else None


def _follows(cue: re.Pattern[str], match: re.Match[str]) -> bool:
    return cue.search(match.string, max(0, match.start() - 16), match.start()) is not None


def _in_range(match: re.Match[str], other_end: str) -> bool:
    """Tell whether a bare month or year is one end of a range such as "from May to July"."""
    before = match.string[max(0, match.start() - 40) : match.start()].lower()
    if before.endswith(("from ", "between ")):
        return re.match(rf"{_RANGE_JOINT}{other_end}\b", match.string[match.end() :].lower()) is not None
    return (
        re.search(rf"\b(?:between|from|in) {other_end}(?: [0-9]{{1,4}})?{_RANGE_JOINT}$", before) is not None
    )


def _months(year: int, month: int, count: int) -> Days:
    first = date(year, month, 1)
    return first, add_months(first, count) - DAY


def _latest(match: re.Match[str], today: date, month: int, count: int) -> Days:
    """The latest such months that have begun or, after "last", that are over."""
    first, last = _months(today.year - (month > today.month), month, count)
    if last >= today and _means_previous(match.groupdict().get("latest")):
        return _months(first.year - 1, month, count)
    return first, last
