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

_ADVERBS = (
    r"(?:(?:really|strongly|also|still|now|much|always|never|usually|generally|finally|no longer"
    r"|don't|doesn't|do not|does not) )*"
)
# A rule for a sentence's subject: the user, a person by name, or nobody, as in "Prefers tabs."
_USER = rf"^(?:(?:i|(?:the )?user) )?{_ADVERBS}"
_SOMEONE = rf"^(?:(?:the user|the team|(?!(?:it|this|that|the|an?|if|when)\b)\w+(?: \w+)??) )?{_ADVERBS}"
_OWN = r"\b(?:my|user's)"
_MACHINE = (
    r"(?:laptop|machine|computer|desktop|workstation|mac|macbook|pc|shell|terminal|editor|ide|os|gpu|dotfiles"
    r"|operating system|setup|config|configuration|home (?:directory|folder|server)|monitor|keyboard|browser)"
)
_SYSTEM = (
    r"(?:macos|linux|ubuntu|debian|fedora|arch|nixos|windows|wsl2?|zsh|bash|fish|vim|nvim|neovim|emacs"
    r"|vs ?code|tmux)"
)

_DECISION = re.compile(
    r"\b(?:decided|(?:the|our|final) decision (?:is|was)|consent(?:ed|s to)|signed off on|opted (?:in|out)"
    r"|(?:gave|gives|given|granted|withdrew|revoked) (?:\w+ ){0,2}(?:consent|permission|approval)"
    r"|from now on|(?:we'll|we will|we're|we are|let's) go(?:ing)? with|you have my permission"
    r"|решил[аи]?|договорились|утвердил[аи]?|разрешил[аи]?|разрешаю|согласил(?:ся|ась|ись)|дала? согласие)\b"
    rf"|{_SOMEONE}(?:ha(?:s|ve) )?(?:chose|chosen|agreed (?:to|on|that)|settled on|opted for"
    r"|(?:approved|authori[sz]ed) (?:the|an?|our|my|\w+ing))\b"
    r"|^(?:(?:the )?user (?:allows|forbids|forbade|approved)\b|(?:decision|approved|agreed|решение):)"
    r"|(?:我们?|用户|团队|已经?|最终)(?:决定|同意|批准)"
)
_UNDECIDED = re.compile(r"(?:\bnot|n't|\bnever|\bto be|\bnobody has) (?:yet |been )?decided|не решил|\?$")
_PERSONAL = re.compile(
    r"\b(?:favou?rite|allergic|birthday is|was born|(?:is|am|i'm) (?:a )?(?:vegan|vegetarian|married)"
    r"|предпочита\w+|люблю|любит|любим(?:ый|ая|ое|ые)|нрав[ия]тся|ненави\w+|меня зовут|живу|аллергия)\b"
    rf"|{_SOMEONE}(?:prefers?|likes|loves|hates|dislikes|enjoys|grew up|works as an?)\b"
    rf"|{_USER}(?:lives? in|speaks?|works? (?:at|for))\b"
    rf"|\b(?:i|user) {_ADVERBS}(?:prefers?|like|love|hate|dislike|enjoy)\b"
    r"|^(?:i am|i'm|(?:the )?user is) (?:an?|from|based)\b|^(?:preference:|call me )"
    rf"|{_OWN} (?:\w+ )?(?:name|wife|husband|partner|son|daughter|kids?|children|mother|father|sister|brother"
    r"|dog|cat|birthday|pronouns|time ?zone|address|phone number|employer|native language)\b"
    r"|喜欢|讨厌|偏好|过敏|生日|我叫|(?:我|用户)住在"
)
# Only the capitals tell "Dana lives in Oslo" from "config lives in etc".
_PLACED_PERSON = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)? (?:lives in|works at) [A-Z][a-z]+\b(?![./]\w)")
_SETUP = re.compile(
    rf"{_OWN} (?:[\w-]+ ){{0,2}}{_MACHINE}\b|\bthis (?:machine|laptop|computer)\b|(?<!\S)~/[\w.]"
    rf"|{_USER}(?:uses?|runs?|(?:is|am|works?) on|has|have) (?:an? )?(?:{_SYSTEM}|{_MACHINE})\b"
    r"|\bмо[йеёя]\w* (?:ноутбук|компьютер|редактор|терминал)|(?:ноутбук|компьютер)\w* пользователя"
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
    r"|(?:ha){2,}|hm+|oh|ah|wow|oops|ок|окей|спасибо|большое|да|нет|ага|хорошо|ладно|понятно|отлично|привет"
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
    if kind == "opinion" or _PERSONAL.search(lowered) or _PLACED_PERSON.match(text):
        return PERSONAL
    return SETUP if _SETUP.search(lowered) else STATEMENT


def is_small_talk(text: str) -> bool:
    """Tell whether the text is nothing but greetings, thanks and acknowledgements."""
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    return _ONLY_PLEASANTRIES.fullmatch(text.lower().replace("’", "'")) is not None
