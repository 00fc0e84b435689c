"""How much a memory matters, judged from its wording alone.

Importance multiplies a search score, so each rule asks for plain evidence, and the rest is a statement.
"""

from __future__ import annotations

import re

DECISION = 0.90
PERSONAL = 0.80
SETUP = 0.75
STATEMENT = 0.55
SMALL_TALK = 0.20

_JUDGED_CHARS = 400
_LONGEST_SMALL_TALK = 80
_ADVERBS = r"(?:(?:really|strongly|also|still|now|much|always|never|usually|generally|no longer|\w+n't|do(?:es)? not) )*"
_USER = r"\b(?:i|(?:the )?user)"
_OWN = r"\b(?:my|user's)"

_DECISION = re.compile(
    r"\b(?:decided|(?:we|i|user|team)(?: have| has|'ve)? (?:chose|chosen|agreed|settled on|opted|approved|authori[sz]ed)"
    r"|(?:the|our|final) decision (?:is|was)|consent(?:ed|s to)|(?:gave|gives|given|granted|withdrew|revoked|denied)"
    r" (?:\w+ ){0,2}(?:consent|permission|approval|the go-ahead)|signed off on|opted (?:in|out)|from now on"
    r"|(?:we(?:'ll| will|'re| are)|let's) go(?:ing)? with|you have (?:my )?permission|user (?:allows|forbids|forbade)"
    r"|решил[аи]?|договорились|утвердил[аи]?|разрешил[аи]?|разрешаю|согласил(?:ся|ась|ись)|дала? согласие)\b"
    r"|^(?:decision:|approved|agreed|chose|settled on|решение:)|决定|同意|批准"
)
_UNDECIDED = re.compile(
    r"(?:\bnot|n't|\bnever|\bto be|\bnobody has) (?:yet |been )*decided|не решил|[没未]有?决定|\?$"
)
_PERSONAL = re.compile(
    r"\b(?:prefers?|favou?rite|allergic|birthday is|was born|(?:is|am|'m) (?:a )?(?:vegan|vegetarian|married|left-handed))\b"
    rf"|(?:{_USER} |^){_ADVERBS}(?:likes|loves|hates|dislikes|enjoys|speaks|works (?:as|at|for)|grew up)\b"
    rf"|{_USER} {_ADVERBS}(?:like|love|hate|dislike|enjoy|speak|lives? in|work (?:as|at|for)|(?:is|am) (?:an?|from|based))\b"
    rf"|{_OWN} (?:\w+ )?(?:name|wife|husband|partner|son|daughter|kids?|children|mother|father|sister|brother|dog|cat"
    r"|birthday|pronouns|time ?zone|address|email|phone number|job|employer|native language|manager)\b"
    r"|^(?:lives in|preference:|call me|i'm (?:an?|from|based))\s"
    r"|\b(?:предпочита\w+|люблю|любит|любим(?:ый|ая|ое|ые)|нрав[ия]тся|ненави\w+|меня зовут|живу|аллергия|день рождения)\b"
    r"|喜欢|讨厌|偏好|过敏|生日|我叫|(?:我|用户)住在"
)
# Matched with case, since only the capital tells "Dana likes" from "the parser likes".
_NAMED_PERSON = re.compile(
    r"(?!(?:It|This|That|The|Config|Code|Data)\b)[A-Z][a-z]+(?: [A-Z][a-z]+)? "
    rf"{_ADVERBS}(?:likes|loves|hates|dislikes|enjoys|works (?:as an?|at [A-Z])|lives in [A-Z][a-z]+\b(?![./]\w))"
)
_MACHINE = (
    r"(?:laptop|machine|computer|desktop|workstation|mac|macbook|pc|shell|terminal|editor|ide|os|gpu|dotfiles"
)
_MACHINE += r"|operating system|setup|config|configuration|home (?:directory|folder|server)|monitor|keyboard|browser|ssh key)"
_TOOL = r"(?:macos|linux|ubuntu|debian|fedora|arch|nixos|windows|wsl2?|zsh|bash|fish|n?vim|neovim|emacs|vs ?code|tmux)"
_SETUP = re.compile(
    rf"{_OWN} (?:[\w-]+ ){{0,2}}{_MACHINE}\b|\bthis (?:machine|laptop|computer)\b"
    rf"|(?:{_USER} |^){_ADVERBS}(?:uses?|runs?|(?:is|am|works?) on|has|have) (?:an? )?(?:{_TOOL}|{_MACHINE})\b"
    r"|(?<!\S)~/[\w.]|\binstalled locally\b"
    r"|\b(?:мо[йеёя]\w* (?:ноутбук|компьютер|машин|редактор|терминал)|(?:ноутбук|компьютер)\w* пользователя)"
    r"|(?:我|用户)的(?:电脑|笔记本|机器|系统|编辑器|终端)"
)
_PLEASANTRIES = (
    r"thank you|many thanks|(?:so|very) much|a lot|all right|got it|i see|(?:that )?makes sense|well done"
    r"|(?:that )?(?:sounds|looks) (?:good|great|fine)(?: to me)?|that'?s (?:great|fine|good|it|all)"
    r"|(?:good|nice|great) (?:job|work|one)|good (?:morning|afternoon|evening|night)|see you(?: later)?"
    r"|(?:hi|hello|hey)(?: there)?|how are you(?: doing)?|no (?:problem|worries)|you're welcome"
    r"|go (?:on|ahead)|will do|never mind|for (?:the|your) help|добрый день|доброе утро"
    r"|ok|okay|kk?|thanks|thx|ty|cheers|again|yes|yeah|yep|yup|no|nope|sure|cool|nice|great|good|fine"
    r"|perfect|awesome|excellent|alright|understood|noted|lgtm|bye|goodbye|please|sorry|continue|lol"
    r"|(?:ha)+|hm+|oh|ah|wow|oops|ок|окей|спасибо|большое|да|нет|ага|хорошо|ладно|понятно|отлично|привет"
    r"|здравствуйте|пока|пожалуйста|好的?|谢谢你?|多谢|嗯|你好|您好|再见|收到|明白了?|知道了|没问题|是的|哈"
    r"|ありがとう|はい"
)
# The first alternative that ends a word is final, which keeps the match linear: phrases come before words.
_ONLY_PLEASANTRIES = re.compile(rf"\W*+(?:(?>(?:{_PLEASANTRIES})(?![a-zа-я0-9]))\W*+)*+")


def importance_of(text: str, kind: str) -> float:
    """Return the default importance of a memory: one of the five tiers above."""
    if kind != "opinion" and is_small_talk(text):
        return SMALL_TALK
    text = text[:_JUDGED_CHARS].strip().replace("’", "'")
    lowered = text.lower()
    if _DECISION.search(lowered) and not _UNDECIDED.search(lowered):
        return DECISION
    if kind == "opinion" or _PERSONAL.search(lowered) or _NAMED_PERSON.match(text):
        return PERSONAL
    return SETUP if _SETUP.search(lowered) else STATEMENT


def is_small_talk(text: str) -> bool:
    """Tell whether the text is nothing but greetings, thanks and acknowledgements."""
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    return _ONLY_PLEASANTRIES.fullmatch(text.lower().replace("’", "'")) is not None
