"""The phrases that name a stretch of days, in English, Russian and Chinese."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache

from compartment.text import time_readers as read
from compartment.text.time_readers import COUNT, MONTH, NAMED_DAYS, SEASONS, UNIT, WEEKDAY, Days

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
    (rf"(?P<name>{_SPACED_DAYS})(?:['’]s| morning| afternoon| evening)?", read.named_day),
    (
        rf"{_PART}(?<!the )(?P<which>last|this) (?P<unit>week|month|year)(?:['’]s)?(?! of\b)",
        read.calendar_unit,
    ),
    (r"(?:last|this past|this|(?<=over )the|(?<=at )the) weekend(?! (?:of|before|after)\b)", read.weekend),
    (rf"(?:past|last|previous) (?P<count>{COUNT}) (?P<unit>{UNIT}|hour)s?(?! of\b)", read.stretch_back),
    (rf"(?:past|previous|(?<=the )last) (?P<count>)(?P<unit>{UNIT}|hour)(?! of\b)", read.stretch_back),
    (rf"(?P<count>{COUNT}) (?P<unit>{UNIT})s? ago", read.ago),
    (
        rf"(?:(?P<which>last|this past|this) |(?<=\bon )|(?<=since ))(?P<weekday>{WEEKDAY})"
        r"(?! (?:before|after)\b)",
        read.weekday,
    ),
    (rf"(?P<weekday>{WEEKDAY})(?: of)? (?P<week>last|this) week", read.weekday),
]
_RUSSIAN: list[tuple[str, _Reader]] = [
    (rf"(?P<which>прошл(?:ой|ом|ую|ый)|эт(?:ой|ом|у|от)) {_RU_UNIT}", read.calendar_unit),
    (rf"последн(?:ие|юю|ий) {_RU_COUNT}{_RU_UNIT}", read.stretch_back),
    (rf"{_RU_COUNT}{_RU_UNIT} назад", read.ago),
    (rf"(?:(?P<which>прошл(?:ый|ую|ое)) |(?<=\bв )|(?<=\bво )){_RU_WEEKDAY}", read.weekday),
]
_NUMERIC: list[tuple[str, _Reader]] = [
    (
        r"(?P<year>[12][0-9]{3})([-/])(?P<month>[01]?[0-9])\2(?P<day>[0-3]?[0-9])(?:T[0-9:.+Z-]{2,20})?",
        read.one_day,
    ),
    (rf"(?P<day>[0-3][0-9])\.(?P<month>[01][0-9])\.{_YEAR}", read.one_day),
    (rf"(?<![0-9]-){_YEAR}-(?P<month>[01][0-9])(?!-)", read.whole_month),
    (rf"q(?P<quarter>[1-4])(?: of)? {_YEAR}", read.quarter),
    (rf"{_PART}{_YEAR}(?!-[0-9])", read.whole_year),
]
_WITH_MONTH: list[tuple[str, _Reader]] = [
    (rf"(?:{WEEKDAY},? (?:the )?)?{_DAY}(?:{_TO_DAY})?(?: of | ?){MONTH}{_AND_YEAR}", read.one_day),
    (rf"(?:{WEEKDAY},? )?{MONTH}\.? (?:the )?{_DAY}(?:{_TO_DAY})?{_AND_YEAR}", read.one_day),
    (rf"{_PART}{_LATEST}{MONTH}{_AND_YEAR}", read.whole_month),
]
_WITH_SEASON: list[tuple[str, _Reader]] = [
    (rf"{_PART}{_LATEST}(?P<season>{'|'.join(SEASONS)}){_AND_YEAR}", read.season),
]
_CHINESE_RELATIVE: list[tuple[str, _Reader]] = [
    (rf"(?<![目之以提当])(?P<name>{_CHINESE_DAYS})", read.named_day),
    (rf"(?P<which>{_ZH_WHICH})个?(?P<unit>周|星期|礼拜|月)", read.calendar_unit),
    (r"(?<!过)(?P<which>[去今])(?P<unit>年)", read.calendar_unit),
    (rf"(?P<week>{_ZH_WHICH})个?(?:周|星期)(?P<weekday>[一二三四五六日])", read.weekday),
    (rf"(?:过去|最近|近){_ZH_SPAN}内?", read.stretch_back),
    (rf"(?<![0-9十]){_ZH_SPAN}前", read.ago),
]
_CHINESE_NAMED: list[tuple[str, _Reader]] = [
    (rf"(?:{_YEAR}年|(?P<which>[去今])年)?(?P<month>[01]?[0-9])月(?P<day>[0-3]?[0-9])[日号]", read.one_day),
    (rf"(?:{_YEAR}年|(?P<which>[去今])年)?(?P<month>[01]?[0-9])月份?", read.whole_month),
    (rf"{_YEAR}年", read.whole_year),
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
        first, last = read.part_of(days, (match.groupdict().get("part") or "").lower())
    except (ValueError, OverflowError, KeyError):
        # "31 February", or a letter that only the pattern's case folding takes for a Latin one.
        return None
    return Phrase(first, today if relative and first <= today < last else last, relative, *match.span())
