"""The phrases that name a stretch of days, in English, Chinese and Russian."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from compartment.text.dates import add_months, add_units

Days = tuple[date, date]
_Reader = Callable[[re.Match[str], date], Days | None]

_DAY = timedelta(days=1)
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS, 1)}
_NUMBERS |= {word: number for number, word in enumerate("一二三四五六七八九十", 1)}
_NUMBERS |= {"a": 1, "两": 2, "два": 2, "две": 2, "три": 3, "четыре": 4, "пять": 5, "couple": 2, "few": 3}
COUNT = rf"[0-9]{{1,3}}|(?:a )?(?:couple(?: of)?|few)|{'|'.join(_NUMBER_WORDS)}|a"
UNIT = "day|week|month|year"
_UNIT_STEMS = {
    "day": ("day", "д", "天"),
    "week": ("week", "нед", "周", "星期", "礼拜"),
    "month": ("month", "мес", "月"),
    "year": ("year", "год", "лет", "年"),
}
_MONTH_STEMS = (
    "jan feb mar apr may jun jul aug sep oct nov dec янв фев мар апр ма июн июл авг сен окт ноя дек"
)
_WEEKDAY_STEMS = "mon tue wed thu fri sat sun пон вто сре чет пят суб вос 一 二 三 四 五 六 日"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?|(?:январ|феврал|апрел|ию[нл]|сентябр|октябр|ноябр|декабр)[ьяе]"
    r"|(?:март|август)[ае]?|ма[йяе])"
)
_ORDINAL = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20|21)[0-9]{2})(?: год[ау]?| г\b\.?)?"
_AND_YEAR = rf"(?:(?:\.?,? ?| of ){_YEAR}| (?:of )?(?P<which>last|this) year)?"
_PART = (
    r"(?:(?P<part>early|mid|late|(?:beginning|start|middle|end) of|начале|середине|конце"
    r"|(?:first|second|third|fourth|last|1st|2nd|3rd|4th) (?:two weeks|weekend|week|half) (?:of|in))[ -])?"
)
# A date is no part of a longer name, such as a file's, a version or a ticket.
_START, _END = r"(?<![a-zа-я0-9_/.#:=])(?<![a-z]-)", r"(?![a-zа-я0-9_]|[./:][a-z0-9])"
_DAYS_BACK = {
    0: "today|tonight|this morning|this afternoon|this evening|сегодня|今天|今日",
    1: "yesterday|last night|вчера|昨天|昨晚|昨日",
    2: "day before yesterday|позавчера|前天",
}
_NAMED_DAYS = {name: back for back, names in _DAYS_BACK.items() for name in names.split("|")}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"весной": 3, "летом": 6, "осенью": 9, "зимой": 12}
_MONTH_CUE = re.compile(
    r"\b(?:in|during|since|until|till|throughout|before|after|between|as of|month of|в|с|до|после|за) $", re.I
)
_YEAR_CUE = re.compile(
    r"\b(?:in|during|since|until|till|throughout|before|after|between|as of|year|в) $", re.I
)
_RANGE_CUE = re.compile(r" (?:and|to|through|until) ", re.I)
_COUNTED = re.compile(
    r"-?[a-z]| (?!(?:was|is|has|as|does|this|his|its|plus)\b)(?:[a-z]+s|[kmg]i?b|px|people)\b", re.IGNORECASE
)
# Most queries name no time, and this spares them the patterns below.
_ANY_HINT = re.compile(
    r"[0-9天日晚周期拜月年]|day|week|month|year|night|this|hour|spring|summer|autumn|fall|winter"
    r"|\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)|[а-я]"
)


@dataclass(frozen=True)
class Phrase:
    """The days that `text[start:end]` names."""

    first: date
    last: date
    relative: bool
    start: int
    end: int


def find_phrases(text: str, today: date) -> list[Phrase]:
    """Return the time phrases in order. Where two overlap, the one that starts first, then the longer, wins."""
    if not _ANY_HINT.search(text.lower()):
        return []
    found = []
    for pattern, read, relative in _grammar():
        for match in pattern.finditer(text):
            try:
                days = read(match, today)
            except (ValueError, OverflowError, KeyError):
                # "31 February", or a letter that only the pattern's case folding takes for a Latin one.
                continue
            if days:
                first, last = _part_of(days, (match.groupdict().get("part") or "").lower())
                last = today if relative and first <= today < last else last
                found.append(Phrase(first, last, relative, *match.span()))
    phrases: list[Phrase] = []
    for phrase in sorted(found, key=lambda phrase: (phrase.start, -phrase.end)):
        if not phrases or phrase.start >= phrases[-1].end:
            phrases.append(phrase)
    return phrases


def read_count(words: str | None) -> int:
    word = (words or "a").lower().removeprefix("a ").removesuffix(" of")
    return int(word) if word.isdecimal() else _NUMBERS.get(word, 1)


@cache
def _grammar() -> list[tuple[re.Pattern[str], _Reader, bool]]:
    """Compiled on first use, since a hook that never searches should not pay for it."""
    russian_unit = r"(?P<unit>день|дн(?:я|ей)|недел[юиье]|месяц(?:а|ев|е)?|год[ау]?|лет)"
    chinese_span = r"(?P<count>[0-9]{1,3}|[一两二三四五六七八九十]) ?个?(?P<unit>天|周|星期|月|年)"
    weekday = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
    relative: list[tuple[str, _Reader]] = [
        (
            rf"(?P<name>{'|'.join(n for n in _NAMED_DAYS if n[0] < '一')})(?:['’]s| morning| afternoon| evening)?",
            _named_day,
        ),
        (
            rf"{_PART}(?<!the )(?P<which>last|this|previous) (?P<unit>week|month|year)(?:['’]s)?(?! of\b)",
            _calendar_unit,
        ),
        (r"(?P<which>прошл(?:ой|ом|ую|ый)|эт(?:ой|ом|у|от)) " + russian_unit, _calendar_unit),
        (r"(?:last|this past|this|(?<=over )the|(?<=at )the) weekend(?! (?:of|before|after)\b)", _weekend),
        (rf"(?:past|last|previous) (?P<count>{COUNT}) (?P<unit>{UNIT}|hour)s?(?! of\b)", _stretch_back),
        (rf"(?:past|(?<=the )(?:last|previous)) (?P<count>)(?P<unit>{UNIT}|hour)(?! of\b)", _stretch_back),
        (
            rf"последн(?:ие|юю|ий) (?:(?P<count>[0-9]{{1,3}}|дв[ае]|три|четыре|пять) )?{russian_unit}",
            _stretch_back,
        ),
        (rf"(?P<count>{COUNT}) (?P<unit>{UNIT})s? ago", _ago),
        (rf"(?:(?P<count>[0-9]{{1,3}}|дв[ае]|три|четыре|пять) )?{russian_unit} назад", _ago),
        (
            rf"(?:(?P<which>last|this past|this) |(?<=\bon )|(?<=since )){weekday}(?! (?:before|after)\b|,? (?:[0-9]|{_MONTH} [0-9]))",
            _weekday,
        ),
        (rf"{weekday}(?: of)? (?P<week>last|this) week", _weekday),
        (
            r"(?:(?P<which>прошл(?:ый|ую|ое)) |(?<=\bв )|(?<=\bво ))(?P<weekday>понедельник|вторник|среду|четверг|пятницу|субботу|воскресенье)",
            _weekday,
        ),
    ]
    calendar: list[tuple[str, _Reader]] = [
        (
            r"(?P<year>[12][0-9]{3})([-/])(?P<month>[01]?[0-9])\2(?P<day>[0-3]?[0-9])(?:T[0-9:.+Z-]{2,20})?",
            _one_day,
        ),
        (rf"(?P<day>[0-3][0-9])\.(?P<month>[01][0-9])\.{_YEAR}", _one_day),
        (rf"{_ORDINAL}(?: of | ?){_MONTH}{_AND_YEAR}", _one_day),
        (rf"{_MONTH}\.? (?:the )?{_ORDINAL}{_AND_YEAR}", _one_day),
        (
            rf"{_ORDINAL}(?: ?[-–] ?| (?:and|to) )(?P<until>[0-3]?[0-9])(?:st|nd|rd|th)? {_MONTH}{_AND_YEAR}",
            _run_of_days,
        ),
        (
            rf"{_MONTH} {_ORDINAL}(?: ?[-–] ?| (?:and|to) )(?P<until>[0-3]?[0-9])(?:st|nd|rd|th)?{_AND_YEAR}",
            _run_of_days,
        ),
        (rf"{_PART}(?:(?P<latest>last|this) )?{_MONTH}{_AND_YEAR}", _whole_month),
        (rf"(?<![0-9]-){_YEAR}-(?P<month>[01][0-9])(?!-)", _whole_month),
        (rf"{_PART}(?:(?P<latest>last|this) )?(?P<season>{'|'.join(_SEASONS)}){_AND_YEAR}", _season),
        (rf"q(?P<quarter>[1-4])(?: of)? {_YEAR}", _quarter),
        (rf"{_PART}{_YEAR}(?!-[0-9])", _whole_year),
    ]
    chinese: list[tuple[str, _Reader, bool]] = [
        (
            rf"(?<![目之以提当])(?P<name>{'|'.join(n for n in _NAMED_DAYS if n[0] >= '一')})的?",
            _named_day,
            True,
        ),
        (r"(?P<which>[上本这])个?(?P<unit>周|星期|礼拜|月)的?", _calendar_unit, True),
        (r"(?P<which>[去今])(?P<unit>年)的?", _calendar_unit, True),
        (r"(?P<week>[上本这])个?(?:周|星期)(?P<weekday>[一二三四五六日])的?", _weekday, True),
        (rf"(?:过去|最近|近){chinese_span}内?的?", _stretch_back, True),
        (rf"(?<![0-9十]){chinese_span}前的?", _ago, True),
        (rf"(?<![0-9])(?:{_YEAR}年)?(?P<month>[01]?[0-9])月(?P<day>[0-3]?[0-9])[日号]的?", _one_day, False),
        (rf"(?<![0-9])(?:{_YEAR}年|(?P<which>[去今])年)?(?P<month>[01]?[0-9])月份?的?", _whole_month, False),
        (rf"(?<![0-9]){_YEAR}年的?", _whole_year, False),
    ]
    rows = [(f"{_START}(?:{pattern}){_END}", read, True) for pattern, read in relative]
    rows += [(f"{_START}(?:{pattern}){_END}", read, False) for pattern, read in calendar]
    return [(re.compile(pattern, re.IGNORECASE), read, flag) for pattern, read, flag in rows + chinese]


def _index_of(word: str, stems: str) -> int:
    for index, stem in enumerate(stems.split()):
        if word.lower().startswith(stem):
            return index
    raise KeyError(word)


def _month_of(match: re.Match[str]) -> int:
    return (
        int(match["month"])
        if match["month"].isdecimal()
        else _index_of(match["month"], _MONTH_STEMS) % 12 + 1
    )


def _unit_of(match: re.Match[str]) -> str:
    return next(
        (unit for unit, stems in _UNIT_STEMS.items() if match["unit"].lower().startswith(stems)), "hour"
    )


def _means_previous(word: str) -> bool:
    return word.lower().startswith(("last", "prev", "this past", "прошл", "上", "去"))


def _stated_year(match: re.Match[str], today: date) -> int | None:
    if which := match.groupdict().get("which"):
        return today.year - _means_previous(which)
    return int(match["year"]) if match["year"] else None


def _follows(cue: re.Pattern[str], match: re.Match[str]) -> bool:
    return cue.search(match.string, max(0, match.start() - 12), match.start()) is not None


def _in_range(match: re.Match[str], other_end: str) -> bool:
    """Tell whether a bare month or year is one end of a range such as "from May to July"."""
    before, after = match.string[max(0, match.start() - 40) : match.start()], match.string[match.end() :]
    joint = _RANGE_CUE.match(after)
    if joint and before.lower().endswith("from ") and re.match(other_end, after[joint.end() :], re.I):
        return True
    opening = rf"\b(?:between|from|in) {other_end}(?: [0-9]{{1,4}})?{_RANGE_CUE.pattern}$"
    return re.search(opening, before, re.I) is not None


def _months(year: int, month: int, count: int) -> Days:
    first = date(year, month, 1)
    return first, add_months(first, count) - _DAY


def _unit_around(day: date, unit: str) -> Days:
    if unit == "week":
        monday = day - _DAY * day.weekday()
        return monday, monday + _DAY * 6
    if unit == "day":
        return day, day
    return _months(day.year, day.month, 1) if unit == "month" else _months(day.year, 1, 12)


def _part_of(days: Days, part: str) -> Days:
    first, last = days
    if not part:
        return days
    length, from_end = (last - first).days + 1, part.startswith(("last", "late", "end", "конце"))
    place = next(
        (
            i
            for i, n in enumerate([("sec", "2", "mid", "сер"), ("thi", "3"), ("fou", "4")], 1)
            if part.startswith(n)
        ),
        0,
    )
    if "weekend" in part:
        saturdays = [day for n in range(length) if (day := first + _DAY * n).weekday() == 5]
        saturday = saturdays[-1 if from_end else min(place, len(saturdays) - 1)]
        return saturday, saturday + _DAY
    size = 14 if "two" in part else 7 if "week" in part else -(-length // (2 if "half" in part else 3))
    start = max(first, last - _DAY * (size - 1)) if from_end else min(last, first + _DAY * size * place)
    return start, min(last, start + _DAY * (size - 1))


def _named_day(match: re.Match[str], today: date) -> Days:
    return _unit_around(today - _DAY * _NAMED_DAYS[match["name"].lower()], "day")


def _calendar_unit(match: re.Match[str], today: date) -> Days:
    unit = _unit_of(match)
    return _unit_around(add_units(today, -_means_previous(match["which"]), unit), unit)


def _weekend(match: re.Match[str], today: date) -> Days:
    saturday = today - _DAY * ((today.weekday() - 5) % 7)
    if today.weekday() >= 5 and _means_previous(match[0]):
        saturday -= _DAY * 7
    return saturday, saturday + _DAY


def _stretch_back(match: re.Match[str], today: date) -> Days:
    count, unit = read_count(match["count"]), _unit_of(match)
    return (today - _DAY * -(-count // 24) if unit == "hour" else add_units(today, -count, unit)), today


def _ago(match: re.Match[str], today: date) -> Days:
    count, unit = read_count(match["count"]), _unit_of(match)
    slack = 1 if re.search("few|couple", match[0], re.I) else 0
    first, last = add_units(today, -count - 2 * slack, unit), add_units(today, -count + slack, unit)
    # Nobody who says "two weeks ago" means exactly fourteen days.
    margin = _DAY * {"day": 0, "week": 3, "month": 15, "year": 182}[unit]
    return first - margin, last + margin


def _weekday(match: re.Match[str], today: date) -> Days:
    weekday, groups = _index_of(match["weekday"], _WEEKDAY_STEMS) % 7, match.groupdict()
    back = today.weekday() - weekday
    if groups.get("week"):
        back += 7 * _means_previous(groups["week"])
    else:
        back = back % 7 or 7 * _means_previous(groups["which"] or "")
    return _unit_around(today - _DAY * back, "day")


def _one_day(match: re.Match[str], today: date) -> Days | None:
    month, day, year = _month_of(match), int(match["day"]), _stated_year(match, today)
    if year is None:
        # "Option 2 may fail" and "we may 3 times" name no day.
        if match["month"] == "may" and not re.search(
            r"\b(?:on|since|of|before|after|until) (?:the )?$", match.string[: match.start()][-12:], re.I
        ):
            return None
        year = today.year - ((month, day) > (today.month, today.day))
        while (month, day) == (2, 29) and _months(year, 2, 1)[1].day != 29:
            year -= 1
    return _unit_around(date(year, month, day), "day")


def _run_of_days(match: re.Match[str], today: date) -> Days | None:
    days = _one_day(match, today)
    return (
        (days[0], days[0].replace(day=int(match["until"])))
        if days and int(match["until"]) > days[0].day
        else None
    )


def _latest_months(match: re.Match[str], today: date, month: int, count: int) -> Days:
    days = _months(today.year - (month > today.month), month, count)
    if days[1] >= today and _means_previous(match.groupdict().get("latest") or ""):
        return _months(days[0].year - 1, month, count)
    return days


def _whole_month(match: re.Match[str], today: date) -> Days | None:
    month, groups = _month_of(match), match.groupdict()
    if (year := _stated_year(match, today)) is not None:
        return _months(year, month, 1)
    after = match.string[match.end() : match.end() + 3]
    if after[:2] in ("'s", "’s") or (match["month"] == "may" and (groups["latest"] or "").lower() == "this"):
        return None
    cued = (
        groups.get("part")
        or groups.get("latest")
        or match["month"].isdecimal()
        or _follows(_MONTH_CUE, match)
    )
    return _latest_months(match, today, month, 1) if cued or _in_range(match, _MONTH) else None


def _season(match: re.Match[str], today: date) -> Days | None:
    month = _SEASONS[match["season"].lower()]
    if (year := _stated_year(match, today)) is not None:
        return _months(year, month, 3)
    # "In Spring" is as likely the framework, and "this fall" is safe where "the fall" is not.
    cued = (
        match["latest"]
        or match["part"]
        or re.search(r"\b(?:in|during|over) the $", match.string[: match.start()][-12:], re.I)
    )
    return _latest_months(match, today, month, 3) if cued and match["season"] != "Spring" else None


def _quarter(match: re.Match[str], today: date) -> Days:
    return _months(int(match["year"]), int(match["quarter"]) * 3 - 2, 3)


def _whole_year(match: re.Match[str], today: date) -> Days | None:
    named = match[0] != match["year"]
    cued = (_follows(_YEAR_CUE, match) or _in_range(match, "[12][0-9]{3}")) and not _COUNTED.match(
        match.string, match.end()
    )
    return _months(int(match["year"]), 1, 12) if named or cued else None
