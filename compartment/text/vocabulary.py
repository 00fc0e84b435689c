"""Word lists for the keyword channel."""

from __future__ import annotations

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
