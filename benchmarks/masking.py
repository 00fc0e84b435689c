"""How often masking keeps a credential, and how often it changes a harmless text.

`--tuning` uses the separate set by which the masking is changed, and lists its errors. Keys are drawn at
random as the set is read, so that no file holds one.
"""

from __future__ import annotations

import argparse
import random
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from compartment.text.secrets import mask_secrets

DATA = Path(__file__).with_name("data")
DRAWS = 20
# A credential counts as kept if this many of its characters are left in a row.
TELLING_CHARS = 6

_ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {
    "a": _ALPHANUMERIC,
    "b": _ALPHANUMERIC + "+/",
    "d": string.digits,
    "h": string.digits + "abcdef",
    "l": string.ascii_lowercase + string.digits,
    "p": _ALPHANUMERIC + "!#$%&*+-@^_",
    "u": _ALPHANUMERIC + "-_",
    "U": string.ascii_uppercase + "234567",
}


@dataclass(frozen=True)
class Case:
    text: str
    credentials: list[str]

    def is_wrong(self, masked: str) -> bool:
        if not self.credentials:
            return masked != self.text
        runs = (
            (credential, credential[start : start + TELLING_CHARS])
            for credential in self.credentials
            for start in range(max(1, len(credential) - TELLING_CHARS + 1))
        )
        return any(masked.count(run) > self.text.replace(whole, "").count(run) for whole, run in runs)


def groups(name: str) -> Iterator[tuple[str, list[str]]]:
    for block in (DATA / name).read_text(encoding="utf-8").split("\n\n")[1:]:
        heading, *lines = block.splitlines()
        yield heading.strip("[]"), lines


def draw(line: str, chance: random.Random) -> Case:
    def characters(slot: re.Match[str]) -> str:
        return "".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2]))) if slot[1] else ""

    marked = re.sub(r"‹(?:(\w)(\d+))?›", characters, line).replace("⏎", "\n")
    return Case(re.sub("[⟦⟧]", "", marked), re.findall("⟦(.*?)⟧", marked))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    tuning = parser.parse_args().tuning
    chance = random.Random(0)
    totals: dict[str, list[float]] = {}
    for heading, lines in groups("masking-tuning.txt" if tuning else "masking.txt"):
        for line in lines:
            cases = [draw(line, chance) for _ in range(DRAWS)]
            wrong = [case for case in cases if case.is_wrong(mask_secrets(case.text))]
            for name in (heading, heading.partition(":")[0]):
                totals.setdefault(name, []).append(len(wrong) / DRAWS)
            if tuning and wrong:
                print(f"{len(wrong):2} of {DRAWS}: {line}  ->  {mask_secrets(wrong[0].text)!r}")
    for name, errors in sorted(totals.items()):
        fault = "changed" if name.startswith("harmless") else "kept"
        print(f"{name:38} {len(errors):4} texts {sum(errors) / len(errors):6.1%} {fault}")


if __name__ == "__main__":
    main()
