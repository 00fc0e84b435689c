"""Word lists, writing systems, and whether a text is English, which is all that the bundled models know."""

from __future__ import annotations

import locale
import os
import re

_STOP_WORDS = """
a about after again all also am an and any anything are aren't as at be because been before being between
both but by can can't cannot could couldn't did didn't do does doesn't doing don't during each either ever
for from had hadn't has hasn't have haven't having he he'd he'll her here hers herself him himself his how
i i'd i'll i'm i've if in into is isn't it its itself just let me might more most much many must my myself
no nor not of on or other our ours ourselves over please shall she she'd she'll should shouldn't so some
something such than that the their theirs them themselves then there these they they'd they'll they're
they've this those through to too until us very was wasn't we we'd we'll we're we've were weren't what
when where whether which while who whom whose why will with won't would wouldn't you you'd you'll you're
you've your yours yourself
а без бы был была были было быть в во вот вы где да для до его ее если есть же за зачем и из или им их к
как какая какие каким какое какой каком какую когда кого кто куда ли мне мой моя мы на нам нас наш наша
наши не него нет но о об он она они оно от по почему при с сколько со так там то ты у уже чего чем что
чтобы это этот я
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

#: Chinese question words and particles, and Japanese particles. Pairs that span one are mostly not words.
STOP_CHARACTERS = re.compile(
    "为什么|什么|怎么样?|如何|哪[里儿个些]?|多少|我们|[的了吗呢吧是谁]|です|ます|[はをのか]"
)

_IRREGULAR = """
become became; begin began begun; break broke broken; bring brought; build built; buy bought; catch
caught; child children; choose chose chosen; come came; draw drew drawn; drink drank; drive drove driven;
eat ate eaten; fall fell fallen; feel felt; find found; fly flew flown; forget forgot forgotten; freeze
froze frozen; get got gotten; give gave given; go went gone goes; grow grew grown; hear heard; hide hid
hidden; hold held; index indices; keep kept; know knew known; lose lost; make made; man men; meet met; pay
paid; rebuild rebuilt; rewrite rewrote rewritten; ride rode ridden; run ran; say said; see saw seen; sell
sold; send sent; show shown; sing sang sung; sleep slept; speak spoke spoken; spend spent; steal stole
stolen; swim swam; take took taken; teach taught; tell told; think thought; throw threw thrown; understand
understood; wear wore worn; win won; woman women; write wrote written
"""
#: Forms that a stemmer cannot bring back to their word.
IRREGULAR_FORMS = {form: word for word, *forms in map(str.split, _IRREGULAR.split(";")) for form in forms}

_LETTER = re.compile(r"[^\W\d_]")
_LATIN = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
_IDEOGRAPH_OR_SYLLABLE = re.compile("[\u3040-\u9fff\uac00-\ud7af]")

# Little words of German, Dutch, the Romance and Nordic languages, Polish, Czech, Turkish and Indonesian.
# Those that are also common in English or in code ("die", "come", "os", "com") are left out.
_FOREIGN_WORDS = """
der das den dem des ein eine einen einem einer ist sind wird werden wurde und oder nicht mit für von vom zu
zum zur auf aus bei bis im nach wie wer wo wann warum welche welcher ich wir sie es hat haben kann auch jeden
het een van niet voor zijn wordt hoe waar wat op naar met
le la les un une du de et est sont pas pour dans avec sur au aux que qui quand quel quelle où ce cette nous
vous je il elle ne se par pourquoi sans chez mais très être fait
el los las del una y por para con al su sus lo como cómo qué cuándo dónde cuál cuánto está están es muy pero
um uma não são da dos em na ao foi onde quando qual
di che è sono della delle gli nel sul perché
och att är inte på för och og er ikke til av som det
się nie jest że czy jak gdzie kiedy dla od je jsou
bir ve bu için ile değil nerede
yang dan ini itu untuk dengan tidak dari adalah apa
"""
_FOREIGN = frozenset(_FOREIGN_WORDS.split())
# What stands inside a path, an address or an identifier belongs to no language.
_WORD = re.compile(r"(?<![\w./\\@:-])[^\W\d_]+(?![\w/\\@-]|[.:]\w)")
_ENOUGH_CHARS = 600


def is_mostly_latin(text: str) -> bool:
    """Say whether Latin letters carry most of a text. One Han character says as much as three letters."""
    if text.isascii():
        return _LETTER.search(text) is not None
    letters = len(_LETTER.findall(text)) + 2 * len(_IDEOGRAPH_OR_SYLLABLE.findall(text))
    return len(_LATIN.findall(text)) > 0.6 * letters


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def is_english(text: str) -> bool:
    """Say whether a text is English. Bare keywords and code count; a text with no letters does not."""
    text = text[:_ENOUGH_CHARS]
    if not is_mostly_latin(text):
        return False
    english = foreign = 0.0
    words = list(dict.fromkeys(_WORD.findall(text)))
    for position, word in enumerate(words):
        if word.lower() in STOP_WORDS:
            english += 1
        # A capital marks a name, such as Los Angeles or Zoë, unless it opens the text.
        elif word.islower() or (position == 0 and word.istitle()):
            foreign += 1 if word.lower() in _FOREIGN else 0 if word.isascii() else 0.5
    return foreign <= english or foreign < max(1.5, 0.15 * len(words))


def user_speaks_english() -> bool:
    """Say whether the locale is English, or names no language at all."""
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    try:
        # Windows sets none of these, and spells the language out: "Russian_Russia".
        name = next(filter(None, settings), None) or locale.getlocale()[0] or "C"
    except ValueError:
        return True
    return re.split(r"[^a-z]", name.lower())[0] in ("", "c", "posix", "utf", "en", "english")
