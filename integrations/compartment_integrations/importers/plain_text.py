"""One claim a line."""

from __future__ import annotations

from collections.abc import Iterator

from compartment.text.outline import ITEM
from compartment.transfer.records import ImportedMemory

from .decoding import Text
from .fields import tidy
from .records import Record


def read(text: Text) -> Iterator[Record]:
    for number, line in text.lines():
        claim = tidy(line)
        if bullet := ITEM.match(claim):
            claim = claim[bullet.end() :]
        if any(map(str.isalnum, claim)):
            yield ImportedMemory(line=number, text=claim)
