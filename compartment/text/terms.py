"""The terms by which a text is found: stems, character pairs for unspaced scripts, and identifiers."""

from __future__ import annotations

import re
import threading
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import Stemmer

from compartment.text.language import IRREGULAR_FORMS, STOP_CHARACTERS, STOP_WORDS

MAX_TERM_CHARS = 128

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul. Korean has spaces, but glues particles to its words.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
)
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_CHUNK = re.compile(rf"([{_UNSPACED}]+)|{_WORD}(?:(?:[-./:@'\\]|_+|::){_WORD})*(?:\+\+|#(?!\w))?")
_PART = re.compile(_WORD)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SEPARATOR = re.compile(r"[/\\:@]+")
_ACCENT = re.compile("(?<=[a-zα-ω])[\u0300-\u036f]+")
# Years, small numbers, ordinals and amounts hold digits too, but name nothing.
_QUANTITY = re.compile(r"(19|20)\d\d('?s)?|\d{1,3}([.:]\d\d?)?(-?[a-z]{1,6}(-[a-z]+)*)?|(\w\.)+\w")
_CODE_LIKE = re.compile(r"[\d./:@_+#\\]")

_stemmers = {language: Stemmer.Stemmer(language) for language in ("english", "russian")}
_stemmer_lock = threading.Lock()


@dataclass(frozen=True)
class QueryTerms:
    """`words` are the terms that carry a query's content; `identifiers` name one thing exactly."""

    words: list[str]
    identifiers: list[str]


def terms(text: str) -> list[str]:
    """Return what a text is indexed under: its words in order, then whole identifiers and characters."""
    words: list[str] = []
    extras: list[str] = []
    for match in _CHUNK.finditer(_plain(text)):
        if run := match[1]:
            words += _pairs(run)
            extras += run
        else:
            chunk = _analyse(match[0][: 4 * MAX_TERM_CHARS])
            words += chunk.words
            extras += chunk.names
    return words + extras


def query_terms(query: str) -> QueryTerms:
    """Return what to look up for a query. Stop words count only when there is nothing else."""
    words: list[str] = []
    content: list[str] = []
    identifiers: list[str] = []
    for match in _CHUNK.finditer(_plain(query)):
        if run := match[1]:
            words += _pairs(run) or [run]
            for part in STOP_CHARACTERS.split(run):
                content += _pairs(part) or part
        else:
            chunk = _analyse(match[0][: 4 * MAX_TERM_CHARS])
            words += chunk.words
            content += chunk.content
            identifiers += chunk.names[:1] if chunk.exact else ()
    return QueryTerms(list(dict.fromkeys(content or words)), list(dict.fromkeys(identifiers)))


@dataclass(frozen=True)
class _Chunk:
    words: tuple[str, ...]
    content: tuple[str, ...]
    names: tuple[str, ...]
    exact: bool


@lru_cache(maxsize=8192)
def _analyse(chunk: str) -> _Chunk:
    whole = _fold(chunk).removesuffix("'s")
    if whole in STOP_WORDS:
        return _Chunk((whole,), (), (), exact=False)
    pieces = _PART.findall(chunk.removesuffix("'s"))
    humps = [
        hump for piece in pieces if piece.isalpha() and _HUMP.search(piece) for hump in _HUMP.split(piece)
    ]
    parts = [_fold(part) for part in pieces + humps]
    words = tuple(_stem(part) for part in parts)
    content = tuple(word for part, word in zip(parts, words, strict=True) if part not in STOP_WORDS)
    exact = bool(_CODE_LIKE.search(whole) and not _QUANTITY.fullmatch(whole)) or len(humps) > 2
    names = _names(whole) if exact or len(pieces) > 1 else ()
    if len(pieces) > 1 and not exact:
        content += names[:1]
    return _Chunk(words, content, names, exact)


def _names(whole: str) -> tuple[str, ...]:
    """`/srv/src/a.py` is also known as `src/a.py` and `a.py`, and `v1.2.3` as `1.2.3`."""
    tails = [whole[cut.end() :] for cut in _SEPARATOR.finditer(whole)][-4:]
    segments = [segment for segment in _SEPARATOR.split(whole) if not segment.isalnum()]
    versions = re.findall(r"^v(\d+\.[\d.]+)$", whole)
    return tuple(dict.fromkeys(name[:MAX_TERM_CHARS] for name in (whole, *tails, *segments, *versions)))


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def _fold(word: str) -> str:
    word = word.casefold()
    if word.isascii():
        return word
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).replace("ё", "е").replace("đ", "d")


def _stem(word: str) -> str:
    if word.isalpha() and len(word) < MAX_TERM_CHARS:
        stemmer = _stemmers["russian" if "а" <= word[0] <= "я" else "english"]
        with _stemmer_lock:
            word = stemmer.stemWord(IRREGULAR_FORMS.get(word, word))
    return word[:MAX_TERM_CHARS]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def stems(words: str) -> frozenset[str]:
    """Return the terms of a list of plain words."""
    return frozenset(map(_stem, words.split()))


#: The stop words as they stand in an index.
STOP_TERMS = STOP_WORDS | stems(" ".join(STOP_WORDS))


#: The terms by which a text tells of a change.
NEWS = stems("now current currently change move switch update become instead longer latest теперь сейчас")
