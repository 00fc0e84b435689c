"""The YAML, or Logseq's page properties, at the top of a Markdown note."""

from __future__ import annotations

import re

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from compartment.errors import TooLarge

MAX_CHARS = 64 * 1024
MAX_DEPTH = 100

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)")
_KEY = re.compile(r"^[ \t]*([\w-]+)[ \t]*:[ \t]*(.*)$", re.MULTILINE)
_PAGE_PROPERTIES = re.compile(r"(?:[\w-]+:: .*\n)++(?=[ \t]*\n|- )")


def split_front_matter(note: str, name: str) -> tuple[object, str]:
    """Return the note's front matter and its body, in which blank lines keep the place of what was taken."""
    if page := _PAGE_PROPERTIES.match(note[:MAX_CHARS]):
        lines = page[0].split("\n")[:-1]
        properties = dict(line.split(":: ", 1) for line in lines)
        if len(properties) == len(lines):
            return properties, "\n" * len(lines) + note[page.end() :]
    match = _FRONT_MATTER.match(note)
    if match is None or (match[1].strip() and not _KEY.search(match[1])):
        return None, note
    if len(match[1]) > MAX_CHARS:
        raise TooLarge(f"{name} has more than {MAX_CHARS:,} characters of front matter.", "Cut it.")
    return _yaml(match[1], name), "\n" * match[0].count("\n") + note[match.end() :]


def _yaml(text: str, name: str) -> object:
    # The base loader builds only strings, lists and mappings, so `no` stays a word and dates have one reader.
    try:
        depth, aliased = 0, False
        for event in YAML(typ="base", pure=True).parse(text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            aliased |= isinstance(event, AliasEvent)
            if depth > MAX_DEPTH:
                raise TooLarge(f"{name} has front matter nested more than {MAX_DEPTH} deep.", "Cut it.")
        if not aliased:
            loader = YAML(typ="base", pure=True)
            # Its warning would print the note's lines.
            loader.composer.warn_double_anchors = False
            return loader.load(text)
    except (YAMLError, TypeError):
        pass
    # Agents write `description: a: b` unquoted, which is not YAML. Aliases could expand without bound.
    return {key: value.strip(" \"'") for key, value in _KEY.findall(text)}
