"""What is never captured, and never told unasked: credentials, and text that is marked private.

A credential is known by its own form, by its place in an address or a command, or by the name before it. A
bare random string is left alone, since it cannot be told from a commit hash or an id. `benchmarks/masking.py`
measures both kinds of error.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from compartment.text.frame import without_frames
from compartment.text.language import STOP_WORDS

MASK = "[masked]"

Span = tuple[int, int]


def without_secrets_or_recalls(text: str, *, gap: str = "") -> str:
    """Return what may be kept of a text that an agent wrote or read, and the user did not choose."""
    return mask_secrets(without_frames(without_private(text, gap=gap)))


def mask_secrets(text: str) -> str:
    """Replace each credential with `[masked]`, keeping the name that says what it was."""
    for find in (_by_form, _by_place, _by_name):
        text = _replaced(text, find(text), lambda _: MASK)
    return text


def without_private(text: str, *, keep_lines: bool = False, gap: str = "") -> str:
    """Drop what stands between `<private>` tags. They nest, and one that is left open hides all the rest."""
    spans, opened = [], []
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag["closing"]:
            # In backticks it is spoken of, unless another tag closes it.
            opened.append((tag.start(), text[tag.start() - 1 : tag.end() + 1] == f"`{tag[0]}`"))
        elif opened:
            spans.append((opened.pop()[0], tag.end()))
    spans += [(start, len(text)) for start, is_quoted in opened if not is_quoted]
    return _replaced(text, spans, lambda hidden: "\n" * hidden.count("\n") if keep_lines else gap)


_PRIVATE_TAG = re.compile(r"<(?P<closing>/)?private(?: \w+=[^<>]{0,200}+| *)>", re.IGNORECASE)


def _replaced(text: str, spans: Iterable[Span], replacement: Callable[[str], str]) -> str:
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [text[position:start], replacement(text[start:end])]
        position = max(position, end)
    return "".join(kept) + text[position:]


# How a value looks.

_JUDGED_CHARS = 200
_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SPEAKABLE = re.compile(r"(?i)(?=...)(?:[^aeiouy\d]{0,3}+[lr]?[aeiouy]{1,3}+)+[^aeiouy\d]{0,3}s?")
_CREDENTIAL_WORD = re.compile(r"(?i)pass(?:word|wd|phrase|\b)|pwd|secret|token|credential|key\b")
_STAND_IN = re.compile(
    r"\[masked\]|\$[{(]|\$(?:[A-Z_]+|[a-z_]+|\d|env:\w+)$|%\w+%$|%[(s]|#?\{[{\w.]+(?:[ }]|$)|[\[{(|>]+$"
    r"|<[\w |/-]*[A-Za-z|](?:>|$)|\[[A-Za-z]+\]$|[\w-]{0,12}?(?:[*•…]+|\.\.\.|[xX]{3}[xX-]*)$|\.+$"
    r"|(?i:your|replace|insert|enter)[ _-]|(?i:true|false|none|null|nil|undefined|yes|no|on|off)\W*$"
    r"|(?i:value|str|string|bytes|int|bool|text|required|optional|enabled|disabled)\W*$"
    r"|(?:~|\.{0,2})/[\w.-]+/[a-z0-9_./-]+$|[a-z0-9_./~-]+\.(?:pem|key|json|txt|ya?ml|env|p12)$"
    r"|(?:arn|op|vault|https?|file):[a-z/]"
)


def _is_random(value: str) -> bool:
    """Tell what a machine drew from a name: its letters and digits fall into short or unspeakable pieces."""
    drawn = named = 0
    for run in _RUN.findall(value[:_JUDGED_CHARS]):
        pieces = _PIECE.findall(run)
        spoken = sum(len(piece) for piece in pieces if len(piece) < 20 and _SPEAKABLE.fullmatch(piece))
        numbers = sum(map(str.isdigit, pieces))
        if run.isdigit() or (len(pieces) <= 2 and len(run) < 8):
            named += spoken
        elif spoken < 0.6 * len(run) or len(run) < 3 * len(pieces) or numbers > 2:
            drawn += len(run)
        else:
            named += len(run)
    return drawn > 0.5 * named


def _stands_in(value: str) -> bool:
    """Tell a placeholder, or the name or place of a credential, from the credential."""
    is_credential_word = (
        _CREDENTIAL_WORD.search if re.fullmatch(r"[A-Z_]+", value) else _CREDENTIAL_WORD.fullmatch
    )
    return bool(_STAND_IN.match(value[:_JUDGED_CHARS]) or is_credential_word(value))


# Credentials that have a form of their own.

# The second form is a block that was cut short: half a key is still a secret.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----).)*+-----END [A-Z0-9 ]{0,50}-----"
    r"|(?:(?:\s|\\[nr])++(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info):[^\n]*+))++)",
    re.DOTALL,
)
_LONG_WORD = re.compile(
    r"(?:(?<![\w\\-])|(?<=\\n))(?:\d{8,10}:)?(?=[\w.+/-]{20})[\w-]++"
    r"(?:\.(?![A-Z]?[a-z]*+(?![\w-]))[\w-]++|\.[a-z]++(?=\.\w))*+",
    re.ASCII,
)
# Most vendors' keys are a short prefix and a random body that is longer than their ids. A body in one case
# must be longer than a commit hash too, and the ids in a model's reply are as long as that.
_PREFIXED = re.compile(
    r"(?!sha\d|(?:resp|msg|rs|call)_)[A-Za-z][A-Za-z0-9]{0,9}[_.-](?![a-z.-]+/)"
    r"(?P<body>(?=.*\d)(?:(?=.*[a-z])(?=.*[A-Z]).{30,}|(?<=_)(?=.*[a-z0-9]{32}).{41,}))"
)
# These have no such prefix, or a body that is short or could be a hash.
_VENDORS = re.compile(
    r"(?:eyJ[\w-]{8,}+\.(?=[\w-]{8,}+\.)|AKIA|ASIA|AIza|EAAA|ATATT|AGE-SECRET-KEY-|\d{8,10}:AA|dapi|ABSK|GR1348941|SK(?=[0-9a-f]{32}$)|dt0c01\."
    r"|(?:[a-z0-9]{1,10}[_-])?(?:[a-z]?sk|rk|key|api|secret|token|[a-z]{0,3}pat)[_-]"
    r"|(?:gh[pousr]|gl[a-z]{2,4}|xox[a-z]|xapp|cmpt|hf|npm|m0|fc|r8|whsec|shp(?:ss|ca)|do[por]_v1|sbp|sntry[su]"
    r"|rnd|pul|PMAT|GOCSPX)[_-])(?P<body>(?=.*[A-Za-z0-9]{10}|[\w-]{20}$).{16,})"
)
_BASE64_TAIL = re.compile(r"[+/][A-Za-z0-9+/]{0,4000}+={0,2}|={1,2}(?!\S)")


def _by_form(text: str) -> Iterator[Span]:
    yield from (block.span() for block in _PRIVATE_KEY.finditer(text))
    position = 0
    while word := _LONG_WORD.search(text, position):
        start, position = word.span()
        # A folder's or a page's name may be as random as a key, so there only a known prefix counts.
        if text[start - 1 : start] in ("/", "+"):
            key, end = _VENDORS.match(word[0][:_JUDGED_CHARS]), position
        else:
            tail = _BASE64_TAIL.match(text, position)
            end = tail.end() if tail and not _WORDS.fullmatch(tail[0][1:]) else position
            opening = text[start:end][:_JUDGED_CHARS]
            key = _VENDORS.match(opening) or _PREFIXED.match(opening)
        if key and _is_random(key["body"]) and not _STAND_IN.match(key["body"]):
            yield start, (position := end)


# Credentials that have a place in an address, a command or a call.

_VALUE = (
    r"""(?:\\"(?P<escaped>[^"\\\n]++)\\"|"(?P<double>(?:[^"\\\n]|\\.){1,4000}+)\""""
    r"""|'(?P<single>[^'\n]{1,4000}+)'|`(?P<code>[^`\n]{1,4000}+)`"""
    r"""|["'`]?(?P<bare>(?:(?!&\w{1,40}+=|;[\w ]{1,40}+=)[^\s"'`\u3000-\u9fff，；])++))"""
)
_ARGUMENTS = r"(?: ++[^\s|;&]{1,200}+){0,12}? ++"
_PASSWORD_OPTIONS = {
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": "(?:-a|--pass) ",
    r"mysql\w*|mariadb[\w-]*|7za?|(?:un)?rar": "-p",
    r"sshpass": "-p ?",
    r"mongo\w*|twine|(?:docker|podman|registry|az|oc|cf) login": "-p ",
    r"sqlcmd|bcp|(?:un)?zip|ipmitool|mosquitto_[ps]ub": "-P ",
    r"ldap[a-z]+": "-w ",
    r"keytool|jarsigner": r"-\w*pass ",
    r"openssl": r"-pass\w* pass:",
    r"curl": r"""(?:-u|--user)[ =]?["']?[^\s:]{1,100}+:""",
    r"smbclient": r"-U [^\s%]{1,100}+%",
}
_BEFORE_A_VALUE = re.compile(
    r"\b(?:"
    + "".join(rf"(?:{name}){_ARGUMENTS}{option}(?![-<>|])|" for name, option in _PASSWORD_OPTIONS.items())
    + r"""(?:PASSWORD|IDENTIFIED BY|ConvertTo-SecureString) (?=["'])|IDENTIFIED BY (?=\S{1,200};)"""
    r"|^(?:requirepass|masterauth) "
    r"""|(?:\w{0,20}[Aa]uth(?: ?= ?)?|(?<=\.)login)\(["'][^"'\n]{1,100}+["'], ?(?=["'])"""
    r"|echo (?=[^|\n]{1,200}+\| ?(?:sudo -S|[^|\n]{0,100}?--password-stdin))"
    r"""|echo ["']?\w{1,40}+:(?=\S{1,200} ?\| ?(?:sudo )?chpasswd))""",
    re.MULTILINE,
)
_ONE_VALUE = re.compile(_VALUE)
_PLACES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s:/@]{0,200}+:(?P<secret>[^\s/]{1,2000})(?=@[\w\[])",
        r"://(?P<secret>[a-z0-9]{32,2000}+)(?=@\w)",
        r"authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:bearer|basic|token|bot) (?P<secret>[\w.~+/=-]{4,}+)",
        r"bearer (?P<secret>(?=[a-z._~+/-]{0,200}+[0-9])[\w.~+/=-]{12,}+)",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,}+)",
    )
]


def _by_place(text: str) -> Iterator[Span]:
    values = (_ONE_VALUE.match(text, lead.end()) for lead in _BEFORE_A_VALUE.finditer(text))
    for value in chain(filter(None, values), *(place.finditer(text) for place in _PLACES)):
        start, end = _span_of(value)
        if start < end and not _stands_in(text[start:end]):
            yield start, end


def _span_of(value: re.Match[str]) -> Span:
    group = value.lastgroup or 0
    secret = value[group].rstrip(".,;)}\\") if group == "bare" else value[group]
    return value.start(group), value.start(group) + len(secret)


# Credentials that follow their name. The less a name says, the more is asked of the value.

_NAME = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|wort)|(?<=[_.-])(?:pass|pwd)|(?<![a-z])(?:pw|psk)"
    r"|(?-i:\bPwd|\bpwd(?==))|mot de passe|contraseña|senha|пароль|密码|口令|パスワード|비밀번호)"
    r"|(?P<digits>passcode|(?<![a-z])pin(?: code)?"
    r"|\b(?:door|gate|alarm|access|backup|recovery|security) codes?)"
    r"|(?P<secret>secret|(?:api|access|secret|private|signing|encryption|master|license|app)[ _-]?key"
    r"(?:_base)?|密钥|ключ api)"
    r"|(?P<token>token|cred(?:ential)?s?|session_?id|\bpass|(?<![a-z])(?:pat|auth)|токен)"
    r"|(?P<key>key|salt|(?<![a-z])(?:sid|session|sig|signature))"
    r")(?:_?[0-9]{1,2})?(?![a-zа-я_])",
    re.IGNORECASE,
)
_QUALIFIER = r"(?: (?:for|to|of|on|from|от|для)(?: [^\s:]{1,40}+){1,4}?)??"
_LINKS = {
    kind: re.compile(link + _VALUE, re.IGNORECASE)
    for kind, link in {
        "assigned": r"""(?:\\?["']\]?|\*\*)?(?:: (?:str|string)(?= =))?[ \t]{0,20}+"""
        r"(?:=>|:=|=(?!=)|:(?!:)(?:\*\*)?(?: [|>]-?\r?\n)?|：)[ \t]{0,20}+",
        "paired": r"""(?:["']?,?\s{1,20}+["']?value["']?[:=] ?"""
        r"""|["'], ?(?=["'][^"'\n]{1,200}+["']\))|\((?=["'][^ \n]+["']\)))""",
        "told": rf"{_QUALIFIER}(?: (?:is|are|was|ist|est|es|é)(?: now| still| set to)?:? "
        r"| (?:set|changed|reset) to | [—–-] |'s | ?[是为は는] ?)",
        "beside": rf"(?:{_QUALIFIER}(?::\s{{1,4}}+| to )| \| | )(?!-)",
    }.items()
}
_ELEMENT = re.compile(r">(?P<secret>[^<\n]{1,2000}+)(?=</)")
_VALUE_FIRST = re.compile(r"(?<!\S)(\S{8,150}) (?:is|as) (?:the|my|our|your) (?:\w+ ){0,2}$")
_OPEN_KEY = re.compile(
    r"(?i)(?:pub|public|publishable|cache|partition|sort|primary|foreign|idempotency|object|page|next)"
    r"[ _-]?$"
)
_CODE = re.compile(r"[A-Za-z_$]\w*+(?P<path>(?:(?:\??\.|::|->)[A-Za-z_]\w*+)++)?(?P<call>[(\[<].*)?")
_NAME_OF_A_CREDENTIAL = re.compile(
    r"[a-z_]+_(?:pass|password|pwd|secret|token|key)|[a-z][A-Za-z]*(?:Password|Secret|Token|Key)"
    r"|(?:Password|Secret|Token)[A-Z][A-Za-z]+|(?:password|secret|token)_[a-z_]+"
)
_TERM = re.compile(r"[A-Z]{2,}[a-z]*[0-9]?(?:-[A-Z0-9]+)*|[0-9]{1,3}(?:-?[a-z]+)?|v?[0-9]+(?:\.[0-9]+)+")
_WORDS = re.compile(r"[^\W\d_][^\W\dA-Z_]*(?:['’-][^\W\dA-Z_]+)*|[A-Z]{2,5}-[a-z]+")
# Words that say something about a password, and so are unlikely to be one.
_REMARK = re.compile(
    r"(?:\w+-)*(?:\w{2,}(?:ed|ing|ive|[ai]ble|ous|ful|less|[ao]ry|[ae]nt|al|ic|(?<!f)ly)|(?:un|in|non)\w{3,}"
    r"|kept|set|sent|reset|wrong|correct|right|weak|strong|long|short|same|still|now|only|valid|safe|secure|empty"
    r"|blank|lost|gone|old|new|written|hidden|known|shown|forgotten|broken|stolen|due|fine|ok|okay|good|bad|easy"
    r"|hard|simple|complex|random|unique|default|public|private|out|somewhere|elsewhere|below|above|length)"
    r"|[^\x00-\xff]+",
    re.IGNORECASE,
)
_END_OF_CLAUSE = re.compile(r"[.,;!)]|[ \t]*(?:[\r\n(#—]|\Z)| (?:and|but|if|so|for|now|btw|by the way)\b")


@dataclass(frozen=True)
class _Candidate:
    """A value that follows a name and a `joint`. `before` and `after` are the rest of their lines."""

    name: str
    link: str
    joint: str
    value: str
    before: str
    after: str

    @property
    def is_quoted(self) -> bool:
        return self.joint.endswith(('"', "'", "`")) and self.joint[-1] in self.after[:2]

    @property
    def is_variable(self) -> bool:
        """In `NAME=value` a value needs no quotes to be meant literally."""
        return self.link == "assigned" and self.name.isupper() and self.joint[0] not in "\"'"

    @property
    def starts_line(self) -> bool:
        return " " not in self.before.lstrip(" -")

    @property
    def is_option(self) -> bool:
        return self.link == "beside" and bool(re.search(r"(?<!\S)--(?!no-)[a-z-]*$", self.before))

    @property
    def is_code(self) -> bool:
        code = None if self.is_quoted else _CODE.fullmatch(self.value)
        if code is None:
            return False
        if code["call"]:
            is_closed = code["call"][1:] == "" or re.search(r"[)\]>]", code["call"] + self.after)
            return bool(is_closed) and re.search(r"\d[A-Za-z].*\d[A-Za-z]", self.value) is None
        if self.is_variable:
            return self.value.count(".") > 1 and not _is_random(self.value)
        is_name = self.link == "assigned" and (
            (self.after[:1] in (",", ")", ";") and "(" in self.before)
            or re.search(r"\b(?:self|cls|this)\.\w*$", self.before)
            or _NAME_OF_A_CREDENTIAL.fullmatch(self.value)
        )
        # People end a password with digits, and seldom an attribute, unless it is `form.password2`.
        is_numbered = re.fullmatch(r"(?!(?:self|cls|this)\.)[A-Za-z0-9.]+[0-9]", self.value)
        is_path = code["path"] and not (
            is_numbered and not re.search(r"(?i)pass|pw|secret|token|key", self.value)
        )
        return bool(is_path or is_name) and not _is_random(self.value)


def _by_name(text: str) -> Iterator[Span]:
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if span := _value_of(name):
            yield span
            position = max(position, span[1])


def _value_of(name: re.Match[str]) -> Span | None:
    text, kind = name.string, name.lastgroup or ""
    before = text[max(0, name.start() - _JUDGED_CHARS) : name.start()].rpartition("\n")[2]
    if kind in ("key", "token") and _OPEN_KEY.search(before[-12:]):
        return None
    if (
        kind != "key"
        and re.search(r"<[\w:-]*$", before[-40:])
        and (inner := _ELEMENT.match(text, name.end()))
    ):
        return None if _stands_in(inner["secret"]) else inner.span("secret")
    for link, pattern in _LINKS.items():
        # Only the start of a value is judged, so that a long harmless one is not read again and again.
        if not (opening := pattern.match(text, name.end(), name.end() + 2 * _JUDGED_CHARS)):
            continue
        start, end = _span_of(opening)
        after = text[end : end + _JUDGED_CHARS].partition("\n")[0]
        found = _Candidate(name[0], link, text[name.end() : start], text[start:end], before, after)
        if (
            start == end
            or _stands_in(opening[opening.lastgroup or 0])
            or _stands_in(found.value)
            or found.is_code
        ):
            return None
        if kind == "password" and _is_phrase(found):
            return start, end + len(after.rstrip())
        if _JUDGES[kind](found):
            return _span_of(pattern.match(text, name.end()) or opening)
        break
    first = _VALUE_FIRST.search(before) if before.endswith(" ") else None
    if first and _is_random(first[1]) and len(first[1]) >= (8 if kind == "password" else 20):
        return name.start() - len(before) + first.start(1), name.start() - len(before) + first.end(1)
    return None


def _is_phrase(found: _Candidate) -> bool:
    """A line such as `password: correct horse battery staple` holds words that make no sentence."""
    words = (found.value + found.after).split()
    return (
        found.link == "assigned"
        and not found.is_quoted
        and found.starts_line
        and len(words) > 2
        and all(word.isalpha() and word.lower() not in STOP_WORDS for word in words)
    )


def _is_password(found: _Candidate) -> bool:
    value = found.value
    if found.is_quoted:
        is_message = " " in value and (_CREDENTIAL_WORD.search(value) or value.endswith((".", "?", ":")))
        return len(value) > 2 and not is_message
    if found.is_variable or (found.is_option and value.lower() not in (*STOP_WORDS, "flag", "option")):
        return True
    if _WORDS.fullmatch(word := value.rstrip("!?:")):
        is_set = found.link != "beside" or re.search(r"(?i)\b(?:(?:re)?set|changed)\b", found.before)
        is_plain = word.lower() not in STOP_WORDS and not _REMARK.fullmatch(word)
        return bool(is_set and is_plain and _END_OF_CLAUSE.match(value[len(word) :] + found.after))
    if found.link in ("assigned", "paired"):
        return len(value) > 2 and any(map(str.isalnum, value))
    if _TERM.fullmatch(value) or _CREDENTIAL_WORD.fullmatch(value.lstrip("0123456789")):
        return False
    if found.link == "told":
        return len(value) > 3
    return (
        len(value) >= 8
        and "=" not in value
        and (_is_random(value) or bool(re.search(r"[A-Za-z][0-9]", value)))
    )


def _is_digits(found: _Candidate) -> bool:
    is_number = re.fullmatch(r"[0-9]{4,12}[#*]?", found.value) and found.link != "beside"
    return bool(is_number) or ("code" in found.name.lower() and _is_drawn(found, 8))


def _is_secret(found: _Candidate) -> bool:
    is_entry = found.starts_line and not found.after.strip() and found.value.isalnum()
    is_literal = found.link == "assigned" and (found.is_quoted or found.is_variable or is_entry)
    is_told = found.link == "told" and re.fullmatch(r"[A-Za-z]+[0-9]{2}\w*", found.value)
    return bool((is_literal or is_told) and _is_password(found)) or _is_token(found)


def _is_token(found: _Candidate) -> bool:
    value = found.value
    if found.link in ("assigned", "paired") or found.is_option:
        if found.is_variable and found.name in ("TOKEN", "PAT") and len(value) >= 6 and not value.isdigit():
            return True
        is_mixed = re.fullmatch(r"(?=.*[A-Za-z])(?=.*[0-9])\S{6,}", value) and not _TERM.fullmatch(value)
        return bool(is_mixed and not re.search(r"[a-z]{3}[_-][a-z0-9]", value)) or _is_drawn(found, 8)
    return _is_drawn(found, 12 if found.link == "told" else 16)


def _is_drawn(found: _Candidate, length: int = 20) -> bool:
    value = found.value
    is_other = re.search(r"\s|://|^[~.]?/.*\.|^(?i:sha\d+|md5):", value) or (
        len(value) < 16 and _TERM.fullmatch(value)
    )
    return len(value) >= length and not is_other and _is_random(value)


_JUDGES = {
    "password": _is_password,
    "digits": _is_digits,
    "secret": _is_secret,
    "token": _is_token,
    "key": _is_drawn,
}
