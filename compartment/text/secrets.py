"""Masking the credentials in captured text, before it is stored."""

from __future__ import annotations

import re

MASK = "[masked]"

# To the end of the text when the block is cut short: half a key is still a secret.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----).)*+-----END [A-Z0-9 ]{0,50}-----"
    r"|(?:(?:\s|\\n)++(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info):[^\n]*+))++)",
    re.DOTALL,
)
_KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9_-])(?:"
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|(?:gh[pousr]|hf|npm|gsk|r8|whsec|shp(?:at|ss|ca)|do[por]_v1|lin_api|ntn|sbp|[sr]k_(?:live|test))_[A-Za-z0-9]{16,}+"
    r"|(?:github_pat_|glpat-|pypi-AgE|ya29\.|GOCSPX-|AIza|hvs\.|dckr_pat_|AGE-SECRET-KEY-)[\w-]{20,}+"
    r"|(?:sk|xai|pplx|xox[abeprs]|xapp)-(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20,}+"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|SG\.[\w-]{16,}+\.[\w-]{16,}+"
    r"|[0-9]{8,10}:AA[\w-]{30,}+"
    r")",
    re.ASCII,
)
# In each of these, the group `secret` is masked and what comes before it is kept.
_IN_CONTEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s:/@]{0,200}+:(?P<secret>[^\s/]{1,300})(?=@[\w\[])",
        r"\bauthorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:bearer|basic|token|bot|apikey) (?P<secret>[\w.~+/=-]{4,}+)",
        r"\bbearer (?P<secret>(?=[a-z._~+/-]{0,200}+[0-9])[\w.~+/=-]{12,}+)",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,}+)",
        r"\bcurl\b[^\n]{0,200}? (?:-u|--user)[ =][\"']?[^\s:]{1,100}+:(?P<secret>[^\s\"']++)",
        r"\b(?:mysql|mysqldump|mariadb)\b[^\n]{0,200}? (?-i:-p)(?P<secret>\S++)",
        r"\bsshpass -p ?(?P<secret>\S++)",
    )
]
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|secret|token|credentials?|(?<![a-z])(?:pass|pin)|(?<=[_.-])(?:pwd|pat|auth)"
    r"|(?:api|access|secret|private|signing|encryption|master|license|account|auth|app|client)[ _-]?key(?:_base)?"
    r"|(?-i:(?<=[A-Z]_)KEY)|пароль|токен|密码|密钥|口令)"
)
_VALUE = r"""(?:"(?P<double>(?:[^"\\\n]|\\.){1,4000}+)"|'(?P<single>[^'\n]{1,4000}+)'|`(?P<code>[^`\n]{1,4000}+)`"""
_VALUE += r"""|["'`]?(?P<bare>[^\s"'`，。；]++))"""
_ASSIGNMENT = re.compile(
    rf"""{_NAME}(?:_?[0-9]{{1,2}})?(?:\\?["'])?(?P<sign>[ \t]{{0,20}}+(?:=>|:=|=(?!=)|:(?!:)|：)[ \t]{{0,20}}+){_VALUE}""",
    re.IGNORECASE,
)
_FLAG = re.compile(rf"(?<![\w-])--[a-z-]{{0,30}}?{_NAME}(?P<sign> )(?!-){_VALUE}", re.IGNORECASE)
_TOLD = re.compile(
    r"(?P<mine>\b(?:my|our|мой) (?:[\w-]{1,20} ){0,2})?"
    rf"(?:\b|(?=[密口])){_NAME}(?: (?:for|to|of|on|от|для)(?: \S{{1,40}}){{1,4}}?)?"
    rf"(?P<sign> (?:is|was)(?: now| still)?:? | (?:set|changed|reset) to | [—–-] | ?[是为] ?){_VALUE}",
    re.IGNORECASE,
)
_NOT_A_SECRET = re.compile(
    r"\[masked\]|\$[{(]|\$[A-Z_]+$|%\w+%$|\{\{|<|[*x.…]+$|[\[{(|>]+$|~?\.{0,2}/[\w.-]+/[a-z_./-]+$"
    r"|(?i:true|false|none|null|nil|yes|no|on|off|str|string|bytes|int|required|optional)\W*$"
    r"|(?:os|process|self|env|settings|config|args|secrets)\.|[a-z_.]+[(\[]"
)
_ORDINARY_WORD = re.compile(
    r"[^\W\d_](?:[a-zа-яё'’\u4e00-\u9fff]|-(?=[a-zа-я]))*|[A-Z]{2,5}|[0-9]{1,3}(?:-\w+)?"
)
_STATE = re.compile(
    r"(?i)\w+(?:ed|ing|ly)|in|on|at|an?|the|not|no|too|very|so|also|always|never|kept|set|wrong|weak|strong|long"
    r"|short|same|different|still|now|only|valid|invalid|correct|incorrect|safe|secure|empty|blank|lost|gone|old"
    r"|new|there|here|what|written|hidden|known|unknown|forgotten|broken|due|about|under|inside|with|from|for"
    r"|just|my|your|fine|good|bad|easy|hard|somewhere|out|being|something|[а-я\u4e00-\u9fff]+"
)


def mask_secrets(text: str) -> str:
    """Replace each credential with `[masked]`, keeping the name that says what it was."""
    text = _KNOWN_TOKEN.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    for pattern in _IN_CONTEXT:
        text = pattern.sub(_mask_in_context, text)
    for pattern in (_ASSIGNMENT, _FLAG, _TOLD):
        text = pattern.sub(_mask_value, text)
    return text


def _mask_in_context(match: re.Match[str]) -> str:
    if _NOT_A_SECRET.match(match["secret"]):
        return match[0]
    return match.string[match.start() : match.start("secret")] + MASK


def _mask_value(match: re.Match[str]) -> str:
    group = match.lastgroup or "bare"
    value = match[group].rstrip(".,;)}\\") if group == "bare" else match[group]
    if not value or _NOT_A_SECRET.match(value) or (group == "bare" and _reads_as_prose(value, match)):
        return match[0]
    start = match.start(group)
    return match.string[match.start() : start] + MASK + match.string[start + len(value) : match.end()]


def _reads_as_prose(value: str, match: re.Match[str]) -> bool:
    """Tell "the token is invalid" from "the token is x7Kq2". An equals sign is never prose."""
    word = value.rstrip("!?:")
    if "=" in match["sign"] or not _ORDINARY_WORD.fullmatch(word) or len(word) > 24:
        return False
    if _STATE.fullmatch(word):
        return True
    if match.re is _TOLD:
        return not (match["mine"] and "pass" in match[0].lower())
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r") and word == match["bare"]
    return not ends_line
