from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.text.periods import find_period

TODAY = date(2024, 3, 13)  # A Wednesday.

RELATIVE = """
what changed yesterday | 2024-03-12 | 2024-03-12 | what changed
yesterday's deploy | 2024-03-12 | 2024-03-12 | deploy
the day before yesterday | 2024-03-11 | 2024-03-11 |
What did we decide last week? | 2024-03-04 | 2024-03-10 | What did we decide?
bugs this month | 2024-03-01 | 2024-03-13 | bugs
trips last year | 2023-01-01 | 2023-12-31 | trips
outage 3 days ago | 2024-03-10 | 2024-03-10 | outage
outage two weeks ago | 2024-02-25 | 2024-03-02 | outage
lunch on Monday | 2024-03-11 | 2024-03-11 | lunch
lunch last Wednesday | 2024-03-06 | 2024-03-06 | lunch
lunch on Monday last week | 2024-03-04 | 2024-03-04 | lunch
hike last weekend | 2024-03-09 | 2024-03-10 | hike
news in the past 2 weeks | 2024-02-28 | 2024-03-13 | news
news in the last week | 2024-03-06 | 2024-03-13 | news
news since Monday | 2024-03-11 | 2024-03-13 | news
昨天改了什么 | 2024-03-12 | 2024-03-12 | 改了什么
我们上周的决定 | 2024-03-04 | 2024-03-10 | 我们 决定
上周五发布 | 2024-03-08 | 2024-03-08 | 发布
三天前的故障 | 2024-03-10 | 2024-03-10 | 故障
что изменилось вчера | 2024-03-12 | 2024-03-12 | что изменилось
что решили на прошлой неделе | 2024-03-04 | 2024-03-10 | что решили
сбой 3 дня назад | 2024-03-10 | 2024-03-10 | сбой
"""
NAMED = """
party on 15 December | 2023-12-15 | 2023-12-15 | party
party on the 13th of March | 2024-03-13 | 2024-03-13 | party
party on December 15th, 2022 | 2022-12-15 | 2022-12-15 | party
On 15 December, 2022, who came? | 2022-12-15 | 2022-12-15 | who came?
party on Friday, 15 December 2023 | 2023-12-15 | 2023-12-15 | party
party on Feb 29 | 2024-02-29 | 2024-02-29 | party
party on 3 may | 2023-05-03 | 2023-05-03 | party
2031-02-09 | 2031-02-09 | 2031-02-09 |
trip in May 2022 | 2022-05-01 | 2022-05-31 | trip
trip in May | 2023-05-01 | 2023-05-31 | trip
trip last March | 2023-03-01 | 2023-03-31 | trip
trip in May last year | 2023-05-01 | 2023-05-31 | trip
Where did June go in April? | 2023-04-01 | 2023-04-30 | Where did June go?
trip in 2022 | 2022-01-01 | 2022-12-31 | trip
trip in early August 2023 | 2023-08-01 | 2023-08-11 | trip
trip in mid-August 2023 | 2023-08-12 | 2023-08-22 | trip
trip at the end of August 2023 | 2023-08-21 | 2023-08-31 | trip
trip in the first week of August 2023 | 2023-08-01 | 2023-08-07 | trip
trip in the last week of August 2023 | 2023-08-25 | 2023-08-31 | trip
trip in summer 2022 | 2022-06-01 | 2022-08-31 | trip
trip last summer | 2023-06-01 | 2023-08-31 | trip
trip in winter 2022 | 2022-01-01 | 2023-02-28 | trip
sales in Q3 2023 | 2023-07-01 | 2023-09-30 | sales
trip between May and July 2022 | 2022-05-01 | 2022-07-31 | trip
trip between August 11 and August 15 2021 | 2021-08-11 | 2021-08-15 | trip
trip between 11 and 15 August 2021 | 2021-08-11 | 2021-08-15 | trip
trip from November to February | 2023-11-01 | 2024-02-29 | trip
trip between 2020 and 2022 | 2020-01-01 | 2022-12-31 | trip
jobs since 2022 | 2022-01-01 | 2024-03-13 | jobs
jobs before May 2023 | 0001-01-01 | 2023-04-30 | jobs
jobs after 3 May 2023 | 2023-05-04 | 2024-03-13 | jobs
job as of 3 May 2023 | 0001-01-01 | 2023-05-03 | job
trip the week before 10 May 2023 | 2023-05-03 | 2023-05-09 | trip
trip on the Friday before 10 May 2023 | 2023-05-05 | 2023-05-05 | trip
trip two days after 10 May 2023 | 2023-05-11 | 2023-05-12 | trip
2023年5月的旅行 | 2023-05-01 | 2023-05-31 | 旅行
12月15日的会议 | 2023-12-15 | 2023-12-15 | 会议
поездка в мае 2023 года | 2023-05-01 | 2023-05-31 | поездка
встреча 15 декабря | 2023-12-15 | 2023-12-15 | встреча
"""


@pytest.mark.parametrize("row", RELATIVE.strip().splitlines() + NAMED.strip().splitlines())
def test_time_words_are_read_and_taken_out(row):
    query, *expected = (cell.strip() for cell in row.split("|"))
    period = find_period(query, TODAY)
    assert [str(period.first), str(period.last), period.rest] == expected
    assert period.relative == (row in RELATIVE)


@pytest.mark.parametrize(
    "query",
    [
        "",
        "what may fail",
        "this may fail",
        "option 2 may fail",
        "May I deploy?",
        "What does June like?",
        "a gift from April",
        "a party in June's garden",
        "Who arrived before April did?",
        "ssh on port 2022",
        "rendered in 2048 pixels",
        "done in 2000 ms",
        "CVE-2023-1234",
        "OPS-2023-05",
        "logs/2023-05-01/app.log",
        "date.today() is mocked",
        "beans in Spring",
        "the last day of the sprint",
        "what happens on Mondays",
        "31 February",
        "马上周转",
        "线上周报在哪",
    ],
)
def test_words_that_only_look_like_time_are_left_alone(query):
    assert find_period(query, TODAY) is None


WORDS = (
    "in on since before after between and the last this week of May February 29 31 2023 0 999 years ago early"
)
WORDS += " weekend summer yesterday Monday 9999-12-31 上周 вчера ſep İ port"


@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join), st.dates())
def test_a_period_is_never_backwards_and_adds_no_words(query, today):
    if period := find_period(query, today):
        assert period.first <= period.last
        assert set(period.rest.split()) <= set(query.split())
        assert len(period.rest) < len(query)


@settings(max_examples=30, deadline=None, database=None)
@given(st.dates(date(1900, 1, 1), date(2199, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %B, %Y", "%b %d %Y"]))
def test_any_written_day_is_read_back(day, style):
    period = find_period(f"notes on {day.strftime(style)}?", TODAY)
    assert (period.first, period.last, period.rest) == (day, day, "notes?")
