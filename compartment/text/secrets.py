"""Masking the credentials in captured text, before it is stored."""

from __future__ import annotations

import re

from compartment.text.frame import without_frames

MASK = "[masked]"

# The second form is a block that was cut short: half a key is still a secret.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----).)*+-----END [A-Z0-9 ]{0,50}-----"
    r"|(?:(?:\s|\\[nr])++(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info):[^\n]*+))++)",
    re.DOTALL,
)
_KNOWN_TOKEN = re.compile(
    r"(?:(?<![\w-])|(?<=\\n))(?:"
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|(?:gh[pousr]|cmpt|hf|npm|gsk|r8|whsec|shp(?:at|ss|ca)|do[por]_v1|lin_api|ntn|sbp|[sr]k_(?:live|test))"
    r"_[A-Za-z0-9]{20,}+"
    r"|(?:github_pat_|glpat-|pypi-AgE|ya29\.|GOCSPX-|AIza|hvs\.|dckr_pat_|AGE-SECRET-KEY-)[\w-]{20,}+"
    r"|(?:sk|xai|pplx|xox[abeprs]|xapp)-(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20,}+"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|SG\.[\w-]{16,}+\.[\w-]{16,}+"
    r"|[0-9]{8,10}:AA[\w-]{30,}+"
    r")",
    re.ASCII,
)
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|secret|token|credentials?|session_?id|(?<![a-z])pin"
    r"|(?<=[_.-])(?:pass|pwd|pat|auth)|(?-i:(?<=[A-Z]_)KEY|\bPASS|\bPwd|\bpwd(?==))"
    r"|(?:api|access|secret|private|signing|encryption|master|license|account|auth|app|client)[ _-]?key"
    r"(?:_base)?|пароль|токен|密码|密钥|口令)"
)
# Each of these ends in the group `secret`.
_IN_CONTEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s:/@]{0,200}+:(?P<secret>[^\s/]{1,2000})(?=@[\w\[])",
        r"://(?P<secret>[a-z0-9]{32,2000}+)(?=@\w)",
        r"authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:bearer|basic|token|bot) (?P<secret>[\w.~+/=-]{4,}+)",
        r"bearer (?P<secret>(?=[a-z._~+/-]{0,200}+[0-9])[\w.~+/=-]{12,}+)",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,}+)",
        r"[?&](?:key|sig|signature|x-amz-signature)=(?P<secret>[\w%+/=-]{20,}+)",
        r"curl [^\n]{0,200}?(?<= )(?:-u|--user)[ =][\"']?[^\s:]{1,100}+:(?P<secret>[^\s\"']++)",
        r"(?:mysql|mysqldump|mariadb) (?:[^\s|;&]{1,60}+ ){0,8}?(?-i:-p)(?P<secret>\S++)",
        r"(?:sshpass|docker login(?: [^\s|;&]{1,60}+){0,4}?) -p ?(?P<secret>\S++)",
        rf"<{_NAME}>(?P<secret>[^<\n]{{1,2000}}+)(?=</)",
    )
]
# Each of these ends where a value starts.
_ASSIGNED = re.compile(
    rf"""{_NAME}(?:_?[0-9]{{1,2}})?(?:\\?["']|\*\*)?(?:: (?:str|string)(?= =))?"""
    r"[ \t]{0,20}+(?:=>|:=|=(?!=)|:(?!:)(?:\*\*)?|：)[ \t]{0,20}+",
    re.IGNORECASE,
)
_FLAG = re.compile(rf"--(?<![\w-]--)[a-z-]{{0,30}}?{_NAME} (?!-)", re.IGNORECASE)
_TOLD = re.compile(
    rf"{_NAME}(?: (?:for|to|of|on|от|для)(?: \S{{1,40}}+){{1,4}}?)?"
    r"(?: (?:is|was)(?: now| still| set to)?:? | (?:set|changed|reset) to | [—–-] | ?[是为] ?)",
    re.IGNORECASE,
)
_MINE = re.compile(r"\b(?:my|our|мой) (?:[\w-]{1,20} ){0,2}$", re.IGNORECASE)
_VALUE = re.compile(
    r"""\\"(?P<escaped>[^"\\\n]++)\\"|"(?P<double>(?:[^"\\\n]|\\.){1,4000}+)"|'(?P<single>[^'\n]++)\'"""
    r"""|`(?P<code>[^`\n]++)`|["'`]?(?P<bare>(?:(?!&\w{1,40}+=)[^\s"'`，。；])++)"""
)
_REST_OF_LINE = re.compile(r"[^\r\n]{0,200}+")
_JUDGED_CHARS = 200
# References to a secret, placeholders, and code that fetches one.
_NOT_A_SECRET = re.compile(
    r"\[masked\]|\$[{(]|\$[A-Z_]+$|%\w+%$|\{\{|<[A-Za-z _-]+(?:>|$)|[*x.…]+$|[\[{(|>]+$"
    r"|~?\.{0,2}/[\w.-]+/[a-z_./-]+$|[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)$"
    r"|(?i:true|false|none|null|nil|yes|no|on|off|str|string|bytes|int|required|optional)\W*$"
    r"|(?:os|process|self|env|settings|config|args|secrets)\.|[a-z_.]+[(\[][a-z_.]*$"
)
_ORDINARY_WORD = re.compile(
    r"[^\W\d_](?:[a-zа-яё'’]|-(?=[a-zа-я])){0,23}|[\u4e00-\u9fff]+|[A-Z]{2,5}|[0-9]{1,3}(?:-\w+)?"
)
# Words that say something about a password, and so are unlikely to be one.
_REMARK = re.compile(
    r"(?i)\w+(?:ed|ing|ly)|in|on|at|an?|the|not|no|too|very|so|also|always|never|kept|set|wrong|weak|strong"
    r"|long|short|same|different|still|now|only|valid|invalid|incorrect|safe|secure|empty|blank|lost|gone"
    r"|old|new|there|here|what|written|hidden|known|unknown|forgotten|broken|due|about|under|inside|with"
    r"|from|for|to|and|or|is|just|my|your|fine|good|bad|easy|hard|somewhere|out|something|see|ask|flag"
    r"|option|[а-я\u4e00-\u9fff]+"
)


def mask_secrets(text: str) -> str:
    """Replace each credential with `[masked]`, keeping the name that says what it was.

    A credential is known by its form or by the words before it. A bare random string is left alone,
    since it cannot be told from a commit hash or an id.
    """
    text = _KNOWN_TOKEN.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    for pattern in _IN_CONTEXT:
        text = pattern.sub(_mask_in_context, text)
    for pattern in (_ASSIGNED, _FLAG, _TOLD):
        text = _mask_values_after(pattern, text)
    return text


def without_secrets_or_recalls(text: str) -> str:
    """Return what may be kept of a text that an agent wrote or read, and the user did not choose."""
    return mask_secrets(without_frames(text))


def _mask_in_context(match: re.Match[str]) -> str:
    if _NOT_A_SECRET.match(match["secret"][:_JUDGED_CHARS]):
        return match[0]
    return match.string[match.start() : match.start("secret")] + MASK


def _mask_values_after(pattern: re.Pattern[str], text: str) -> str:
    kept, position = [], 0
    for name in pattern.finditer(text):
        if name.start() >= position and (span := _secret_after(name)):
            kept += [text[position : span[0]], MASK]
            position = span[1]
    return "".join(kept) + text[position:]


def _secret_after(name: re.Match[str]) -> tuple[int, int] | None:
    text = name.string
    # Only the start of a value is judged, so that a long run of harmless ones is not read again and again.
    opening = _VALUE.match(text, name.end(), name.end() + _JUDGED_CHARS)
    if opening is None:
        return None
    start, end = _span_of(opening)
    if start == end or _NOT_A_SECRET.match(text[start:end]):
        return None
    word = text[start:end].rstrip("!?:")
    if opening.lastgroup == "bare" and "=" not in name[0] and _ORDINARY_WORD.fullmatch(word):
        return None if _REMARK.fullmatch(word) else _plain_words_after(name, start, end)
    return _span_of(_VALUE.match(text, name.end()) or opening)


def _span_of(value: re.Match[str]) -> tuple[int, int]:
    group = value.lastgroup or "bare"
    secret = value[group].rstrip(".,;)}\\") if group == "bare" else value[group]
    return value.start(group), value.start(group) + len(secret)


def _plain_words_after(name: re.Match[str], start: int, end: int) -> tuple[int, int] | None:
    """Tell "my password is swordfish" and a YAML line from "the secret is patience" and other prose."""
    text, is_password = name.string, "pass" in name[0].lower()
    before = text[max(0, name.start() - 50) : name.start()]
    if name.re is _FLAG:
        return start, end
    if name.re is _TOLD:
        return (start, end) if is_password and _MINE.search(before) and text[start:end] != "correct" else None
    line = _REST_OF_LINE.match(text, start)
    words = line[0].rstrip() if line else ""
    starts_line = " " not in before.rpartition("\n")[2].lstrip(" -")
    if len(words) == end - start or (is_password and starts_line and not words.endswith((".", "?"))):
        return None if words.endswith((".", ":")) else (start, start + len(words))
    return None
