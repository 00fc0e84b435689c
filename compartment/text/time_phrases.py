"""The phrases that name a stretch of days, in English, Russian and Chinese, and what each means."""

from __future__ import annotations

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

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


_Reader = Callable[[re.Match[str], date], Days | None]

_DAY = r"(?<![0-9]-)(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_TO_DAY = r"(?: ?[-–] ?| (?:and|to) )(?P<until>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20|21)[0-9]{2})(?: год[ау]?| г\b\.?)?"
_AND_YEAR = rf"(?:(?:\.?,? ?| of ){_YEAR}| (?:of )?(?P<which>last|this) year)?"
_PART = (
    r"(?:(?P<part>early|earlier|mid|late|(?:beginning|start|middle|end) of|начале|середине|конце"
    r"|(?:first|second|third|fourth|last|1st|2nd|3rd|4th) (?:two weeks|weekend|week|half) (?:of|in))[ -])?"
)
_LATEST = r"(?:(?P<latest>last|this) )?"
_RU_COUNT = r"(?:(?P<count>[0-9]{1,3}|дв[ае]|три|четыре|пять) )?"
_RU_UNIT = r"(?P<unit>день|дн(?:я|ей)|недел[юиье]|месяц(?:а|ев|е)?|год[ау]?|лет)"
_RU_WEEKDAY = r"(?P<weekday>понедельник|вторник|среду|четверг|пятницу|субботу|воскресенье)"
_ZH_SPAN = r"(?P<count>[0-9]{1,3}|[一两二三四五六七八九十]) ?个?(?P<unit>天|周|星期|月|年)"
# Chinese has no spaces, and 线上周报 ("the online weekly report") holds the characters of 上周 ("last week").
_ZH_WHICH = r"(?<![线马网以加晚早版日成基脚文])[上本这]"
_SPACED_DAYS = "|".join(name for name in NAMED_DAYS if name[0] < "一")
_CHINESE_DAYS = "|".join(name for name in NAMED_DAYS if name[0] >= "一")
# A date is no part of a longer name, such as a file's, a version's or a ticket's.
_BOUNDED = r"(?<![a-zа-я0-9_/.#:=])(?<![a-z]-)(?:%s)(?![a-zа-я0-9_]|[./:][a-z0-9])"

_RELATIVE: list[tuple[str, _Reader]] = [
    (rf"(?P<name>{_SPACED_DAYS})(?:['’]s| morning| afternoon| evening)?", named_day),
    (
        rf"{_PART}(?<!the )(?P<which>last|this) (?P<unit>week|month|year)(?:['’]s)?(?! of\b)",
        calendar_unit,
    ),
    (r"(?:last|this past|this|(?<=over )the|(?<=at )the) weekend(?! (?:of|before|after)\b)", weekend),
    (rf"(?:past|last|previous) (?P<count>{COUNT}) (?P<unit>{UNIT}|hour)s?(?! of\b)", stretch_back),
    (rf"(?:past|previous|(?<=the )last) (?P<count>)(?P<unit>{UNIT}|hour)(?! of\b)", stretch_back),
    (rf"(?P<count>{COUNT}) (?P<unit>{UNIT})s? ago", ago),
    (
        rf"(?:(?P<which>last|this past|this) |(?<=\bon )|(?<=since ))(?P<weekday>{WEEKDAY})"
        r"(?! (?:before|after)\b)",
        weekday,
    ),
    (rf"(?P<weekday>{WEEKDAY})(?: of)? (?P<week>last|this) week", weekday),
]
_RUSSIAN: list[tuple[str, _Reader]] = [
    (rf"(?P<which>прошл(?:ой|ом|ую|ый)|эт(?:ой|ом|у|от)) {_RU_UNIT}", calendar_unit),
    (rf"последн(?:ие|юю|ий) {_RU_COUNT}{_RU_UNIT}", stretch_back),
    (rf"{_RU_COUNT}{_RU_UNIT} назад", ago),
    (rf"(?:(?P<which>прошл(?:ый|ую|ое)) |(?<=\bв )|(?<=\bво )){_RU_WEEKDAY}", weekday),
]
_NUMERIC: list[tuple[str, _Reader]] = [
    (
        r"(?P<year>[12][0-9]{3})([-/])(?P<month>[01]?[0-9])\2(?P<day>[0-3]?[0-9])(?:T[0-9:.+Z-]{2,20})?",
        one_day,
    ),
    (rf"(?P<day>[0-3][0-9])\.(?P<month>[01][0-9])\.{_YEAR}", one_day),
    (rf"(?<![0-9]-){_YEAR}-(?P<month>[01][0-9])(?!-)", whole_month),
    (rf"q(?P<quarter>[1-4])(?: of)? {_YEAR}", quarter),
    (rf"{_PART}{_YEAR}(?!-[0-9])", whole_year),
]
_WITH_MONTH: list[tuple[str, _Reader]] = [
    (rf"(?:{WEEKDAY},? (?:the )?)?{_DAY}(?:{_TO_DAY})?(?: of | ?){MONTH}{_AND_YEAR}", one_day),
    (rf"(?:{WEEKDAY},? )?{MONTH}\.? (?:the )?{_DAY}(?:{_TO_DAY})?{_AND_YEAR}", one_day),
    (rf"{_PART}{_LATEST}{MONTH}{_AND_YEAR}", whole_month),
]
_WITH_SEASON: list[tuple[str, _Reader]] = [
    (rf"{_PART}{_LATEST}(?P<season>{'|'.join(SEASONS)}){_AND_YEAR}", season),
]
_CHINESE_RELATIVE: list[tuple[str, _Reader]] = [
    (rf"(?<![目之以提当])(?P<name>{_CHINESE_DAYS})", named_day),
    (rf"(?P<which>{_ZH_WHICH})个?(?P<unit>周|星期|礼拜|月)", calendar_unit),
    (r"(?<!过)(?P<which>[去今])(?P<unit>年)", calendar_unit),
    (rf"(?P<week>{_ZH_WHICH})个?(?:周|星期)(?P<weekday>[一二三四五六日])", weekday),
    (rf"(?:过去|最近|近){_ZH_SPAN}内?", stretch_back),
    (rf"(?<![0-9十]){_ZH_SPAN}前", ago),
]
_CHINESE_NAMED: list[tuple[str, _Reader]] = [
    (rf"(?:{_YEAR}年|(?P<which>[去今])年)?(?P<month>[01]?[0-9])月(?P<day>[0-3]?[0-9])[日号]", one_day),
    (rf"(?:{_YEAR}年|(?P<which>[去今])年)?(?P<month>[01]?[0-9])月份?", whole_month),
    (rf"{_YEAR}年", whole_year),
]
# A family is tried only if its hint is in the text. Most queries name no time, and so compile nothing more.
_FAMILIES = [
    (re.compile(hint), rules, frame, relative)
    for hint, rules, frame, relative in (
        (r"day|week|month|year|night|this |hour|сегодня|вчера", _RELATIVE, _BOUNDED, True),
        (r"[а-я]", _RUSSIAN, _BOUNDED, True),
        (r"[0-9]{4}", _NUMERIC, _BOUNDED, False),
        (rf"(?<![a-zа-я]){MONTH}(?![a-zа-я])", _WITH_MONTH, _BOUNDED, False),
        ("|".join(SEASONS), _WITH_SEASON, _BOUNDED, False),
        (r"[天日晚周期拜月年]", _CHINESE_RELATIVE, "(?:%s)的?", True),
        (r"[月年]", _CHINESE_NAMED, "(?<![0-9])(?:%s)的?", False),
    )
]


@dataclass(frozen=True)
class Phrase:
    """The days that `text[start:end]` names."""

    first: date
    last: date
    relative: bool
    start: int
    end: int


def find_phrases(text: str, today: date) -> list[Phrase]:
    """Return the time phrases in order. Of two that overlap, the earlier and then the longer one wins."""
    lowered = text.lower()
    found = [
        phrase
        for hint, rules, frame, relative in _FAMILIES
        if hint.search(lowered)
        for pattern, reader in rules
        for match in _compiled(frame, pattern).finditer(text)
        if (phrase := _phrase_at(match, reader, relative, today))
    ]
    phrases: list[Phrase] = []
    for phrase in sorted(found, key=lambda phrase: (phrase.start, -phrase.end)):
        if not phrases or phrase.start >= phrases[-1].end:
            phrases.append(phrase)
    return phrases


@cache
def _compiled(frame: str, pattern: str) -> re.Pattern[str]:
    return re.compile(frame % pattern, re.IGNORECASE)


def _phrase_at(match: re.Match[str], reader: _Reader, relative: bool, today: date) -> Phrase | None:
    try:
        days = reader(match, today)
        if days is None:
            return None
        first, last = part_of(days, (match.groupdict().get("part") or "").lower())
    except (ValueError, OverflowError, KeyError):
        # "31 February", or a letter that only the pattern's case folding takes for a Latin one.
        return None
    return Phrase(first, today if relative and first <= today < last else last, relative, *match.span())
