"""Signs that one part of a text needs another.

They only ever keep parts together, so a false alarm costs length and never truth. They are English, and
running text in any other language is not cut at all.
"""

from __future__ import annotations

import re

from compartment.text.sentences import split_sentences

_CONDITION = r"if|unless|when|whenever|until|provided|in case|as long as|while|once|before|after"
_NEGATION = r"not|no|never|none|nor|neither|nothing|nobody|cannot|dont|\w+n['’]t|without|avoid\w*|except\w*"
_WITHDRAWN = (
    r"deprecated|obsolete|outdated|out of date|superseded|archived|rejected|abandoned|cancell?ed|withdrawn"
    r"|retired|no longer"
)
_DOUBTED = r"banned|forbidden|prohibited|wrong|false|untrue|myths?|mistakes?|bad|former|old|ideas?"
_PRONOUN = r"it|its|he|him|his|she|her|they|them|their|this|that|these|those|such|both|there(?! is| are)"
_OPENER = (
    r"but|so|and|or|then|also|plus|still|yet|otherwise|however|instead|therefore|thus|hence|because|since"
    r"|although|though|else|afterwards?|later|next|finally|meanwhile|unless|except|only|not|same|ditto|either"
    r"|neither|none(?= \w)|no(?=[,.])|yes|e\.g|i\.e|for (?:example|instance)|in (?:that|which) case"
    r"|as a result|turn(?:s|ed) out|fixed|resolved|solved|reverted"
    r"|(?:the )?(?:root )?(?:cause|reason|fix|result|workaround)"
)
_ABOVE = r"above(?! (?:\W?\d|the\b|an?\b|all\b|zero|freezing))"
_AFTERTHOUGHT = r"why|reasons?|rationale|how to apply|exceptions?|caveats?"
_FOLLOW_UP = r"note|nb|warning|caution|important|status|update|correction|outcome|solution|examples?|answer|a"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])", re.IGNORECASE)


_RESTRICTS = _words(f"{_NEGATION}|{_CONDITION}|{_WITHDRAWN}|{_DOUBTED}|only|always")
_SETS_TERMS = _words(rf"{_CONDITION}|(?:all|one) of|both|either|in (?:this )?order|steps")
_OPENS_WITH_CONDITION = _words(_CONDITION)
_PRONOUNS = _words(_PRONOUN)
_SEVERAL = _words("these|they|them|all|none")
_PERSON = _words("he|him|his|she|her")
_OPENS_AS_SEQUEL = re.compile(
    rf"(?:{_OPENER})(?![\w-])|(?:{_AFTERTHOUGHT}|{_FOLLOW_UP})\W{{0,3}}:|[(→]|[-=]>"
    r"|(?:Он|Она|Оно|Они|Его|Её|Их|Это|Этот|Эта|Эти|Но|Поэтому|Кроме|Только)\b|[他她它这那但]|所以|因此|除非",
    re.IGNORECASE,
)
_COMPARES = _words(
    r"as (?:above|much|many)|(?:too|instead|as well|either)(?=\W*$)"
    r"|the (?:same|former|latter|other|rest|bug|issue|problem|failure|fix|change|patch)"
)
# In a log, a deed without an object was done to the matter of the entry before: "Deployed to staging".
_GOES_ON_WITH_THE_WORK = re.compile(
    r"[A-Z][a-z]+ed(?:\W*$|,| (?:to|by|back|after|again|\w+ing)\b)|(?:Tried|Found|Waiting|Chosen)\b"
)
_TIME_OF_DAY = re.compile(r"^\W*\d\d?:\d\d\W*")
_POINTS_AT_ALL = _words(rf"(?<!as ){_ABOVE}|(?:all|none|any|each|both|neither) of (?:these|those|them|this)")
_POINTS_BACK = _words(rf"{_ABOVE}|(?:do|doing|did) (?:this|that|so)(?!:)|^(?:{_AFTERTHOUGHT})(?=\W*:)")
_POINTS_AHEAD = _words(r"following|follows|below(?! \W?\d)")
_BINDS = _words(
    rf"{_PRONOUN}|also|too|then|same|other|another|above|below|follow\w*|would|could|might"
    r"|sa(?:id|ys)|claim(?:s|ed)|(?:propos|suggest|suppos|imagin|assum|consider)\w*|thinks?|thought|plan"
)
_HAS_SUBJECT = re.compile(
    r"(?:The|Our|My|We|I|Every|All) \S+ \S|(?:\S+ )(?:[A-Z]\S* ){0,2}(?:is|are|were|have|[a-z]+(?:s|ed)) \S"
)
_SETS_SCENE = re.compile(r"(?:On|In|At|For|During|With|Under|Back|Last|Yesterday|Today)\b")
_NOT_ENGLISH = re.compile(
    r"[^\W\x00-\u024f]{2}|(?<![\w./-])(?:der|das|und|nicht|ist|nur|wenn|für|le|les|est|une|pas"
    r"|el|los|una|que|het|een|niet|não|che|della|nie|się|och|inte|ikke|bir|yang|không)(?= )",
    re.IGNORECASE,
)
_STATUS = re.compile(r"\W*status\W{0,3}:", re.IGNORECASE)
_UNSETTLED = _words(f"{_WITHDRAWN}|draft|proposed|declined")
_DECLARES = re.compile(
    rf"\W*(?:\w+: )?(?:{_WITHDRAWN})(?:\W*$|[*_]*[:.!,]| [—–-] | (?:by|since|as of) )", re.I
)
_THE_NOTE = _words(
    r"(?:this|these|following) "
    r"(?:page|doc\w*|section|note|runbook|file|guide|rule|instruction|proposal|plan)s?"
    r"|(?:everything|nothing|all|sections?|instructions|steps|rules)(?: \w+){0,2} (?:below|here)"
)
_LIMITS_THE_NOTE = _words(rf"{_WITHDRAWN}|only|appl(?:y|ies)|(?:not|n['’]t) (?:follow|use)")
_SIGNS_OFF = _words(
    r"last (?:updated|reviewed|edited|modified)|(?:updated|generated|maintained|written) (?:by|on|with)"
    r"|questions|feedback|contact|copyright|©|see also|tags|sources?"
)
_CODE_SPAN = re.compile(r"`[^`]*`")
_FIRST_WORDS = 5


def restricts(text: str) -> bool:
    """Whether it holds a negation, a condition or a doubt, which may turn around what stands near it."""
    return bool(_RESTRICTS.search(text))


def sets_terms(lead_in: str) -> bool:
    """Whether the items after it may hold only together, as after "You may deploy if:"."""
    return bool(_SETS_TERMS.search(lead_in))


def opens_with_condition(text: str) -> bool:
    return bool(_OPENS_WITH_CONDITION.match(text))


def leads_in(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "：", "?", "？")) or bool(_POINTS_AHEAD.search(text))


def leans_back(text: str) -> bool:
    """Whether it goes on from what stands just before it."""
    start = _CODE_SPAN.sub("code", _TIME_OF_DAY.sub("", text[:1000])).lstrip("*_“\"' ")
    first = next(iter(split_sentences(start)), "")
    words = first.split()
    return bool(
        _OPENS_AS_SEQUEL.match(first)
        or _PRONOUNS.search(" ".join(words[:_FIRST_WORDS]))
        or leans_on_a_person(first)
        or _COMPARES.search(first)
        or _GOES_ON_WITH_THE_WORK.match(first)
        or points_at_all(first)
    )


def leans_on_a_person(text: str) -> bool:
    """Whether it speaks of someone without a name, who may have been named some lines before."""
    person = _PERSON.search(text)
    return person is not None and not any(map(str.isupper, text[1 : person.start()]))


def points_at_all(text: str) -> bool:
    """Whether it speaks of a whole list before it, as "None of these is approved" does."""
    return bool(_POINTS_AT_ALL.search(text))


def points_back(text: str) -> bool:
    """Whether it needs what stands before it even across a heading."""
    return any(map(_POINTS_BACK.search, split_sentences(text)[:1]))


def speaks_of_what_follows(text: str) -> bool:
    return leads_in(text) or (restricts(text) and bool(_SEVERAL.search(text)))


def signs_off(text: str) -> bool:
    """Whether it speaks of the note itself, as a footer does."""
    return bool(_SIGNS_OFF.search(" ".join(text.split()[:_FIRST_WORDS])))


def is_english(text: str) -> bool:
    return not _NOT_ENGLISH.search(text)


def is_status(text: str) -> bool:
    return bool(_STATUS.match(text))


def caveat(text: str) -> str | None:
    """Return the sentence that withdraws or limits a whole section, such as "This page is obsolete."."""
    if is_status(text):
        return split_sentences(text)[0] if _UNSETTLED.search(text[:60]) else None
    if _DECLARES.match(text):
        return split_sentences(text)[0]
    limiting = filter(_LIMITS_THE_NOTE.search, split_sentences(text))
    return next(filter(_THE_NOTE.search, limiting), None)


def separate_statements(paragraph: str) -> list[str]:
    """Return the sentences if each is a plain statement with a subject of its own, and else the paragraph."""
    sentences = split_sentences(paragraph)
    bound = (
        restricts(paragraph)
        or _BINDS.search(paragraph)
        or re.search(r'[?"“«(]|:(?!\S)', paragraph)
        or not is_english(paragraph)
        or any(leans_back(each) or _SETS_SCENE.match(each) for each in sentences)
        or not all(map(_HAS_SUBJECT.match, sentences))
    )
    return [paragraph] if bound else sentences
