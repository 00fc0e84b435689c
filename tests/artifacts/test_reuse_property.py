"""Random histories of a project, against a model that knows only the bytes on the disk."""

import os
import random
from pathlib import Path

import pytest

from compartment import Ref, Value


def sources():
    return {path.as_posix(): path.read_text() for path in sorted(Path("src").rglob("*.py"))}


class History:
    """`digits` is made from the files and a parameter, and `total` from `digits` and a literal."""

    def __init__(self, vault, seed, edit_unseen):
        self.artifacts, self.random, self.edit_unseen = vault.artifacts, random.Random(seed), edit_unseen
        self.step, self.factor, self.salt = 1, 1, 0
        self.past = [sources()]
        self.computed = []
        self.meanwhile = None
        self.settled = {}

    def pick(self):
        return Path(self.random.choice(list(sources())))

    def edit(self):
        self.pick().write_text(f"x = {self.random.randrange(1000)}\n")

    def same_size_edit(self):
        self.edit_unseen(self.pick())

    def touch(self):
        os.utime(self.pick(), (0, self.random.randrange(10**9)))

    def add(self):
        Path("src", self.random.choice(["", "deep"]), f"{self.random.random()}.py").write_text("y = 7\n")

    def delete(self):
        if len(sources()) > 1:
            self.pick().unlink()

    def rename(self):
        self.pick().rename(f"src/{self.random.random()}.py")

    def revert(self):
        wanted = self.random.choice(self.past[-3:])
        for name in sources():
            os.remove(name)
        for name, text in wanted.items():
            Path(name).write_text(text)

    def change_parameter(self):
        self.step = self.random.randint(1, 3)

    def change_literal(self):
        self.factor += 1

    def change_upstream(self):
        self.salt += 1
        self.artifacts.put(self.salt, name="salt")

    def edit_while_computing(self):
        """The work sees an edit that is undone before it ends, or misses one that stays."""
        self.add()
        self.meanwhile = self.random.choice(["undone", "stays"])
        self.digits()
        assert self.meanwhile is None
        assert self.artifacts.lookup("digits", params={"step": self.step}).state == "stale"

    def true_digits(self):
        return [ord(letter) for name, text in sources().items() for letter in (name + text)[:: self.step]]

    def digits(self):
        def compute():
            self.computed.append("digits")
            meanwhile, self.meanwhile, path = self.meanwhile, None, self.pick()
            if meanwhile == "undone":
                self.edit_unseen(path)
            value = self.true_digits()
            if meanwhile:
                self.edit_unseen(path)
            return value

        return self.artifacts.reuse("digits", compute, depends_on=["src/**/*.py"], params={"step": self.step})

    def total(self):
        params = {"step": self.step}
        refs = [self.artifacts.lookup("digits", params=params).ref, self.artifacts.lookup("salt").ref]

        def compute():
            self.computed.append("total")
            digits, salt = map(self.artifacts.load, refs)
            return sum(digits) * self.factor + salt

        inputs = [*map(Ref, refs), Value(self.factor)]
        return self.artifacts.reuse("total", compute, depends_on=inputs, params=params)

    def check(self):
        digits = self.true_digits()
        early = self.artifacts.lookup("total", params={"step": self.step})
        last = self.settled.get(self.step)
        if early.state == "fresh":
            assert self.artifacts.load(early.ref) in {
                sum(digits) * n + self.salt for n in range(1, self.factor + 1)
            }
        self.computed.clear()
        assert self.digits() == digits
        assert self.total() == sum(digits) * self.factor + self.salt
        now = {"digits": sources(), "total": (digits, self.factor, self.salt)}
        assert [name for name in self.computed if last and last[name] == now[name]] == []
        self.settled[self.step] = now
        self.past.append(sources())


CHANGES = [
    "edit",
    "same_size_edit",
    "touch",
    "add",
    "delete",
    "rename",
    "revert",
    "change_parameter",
    "change_literal",
    "change_upstream",
    "edit_while_computing",
]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_reused_wrongly_or_computed_needlessly(vault, project, edit_unseen, seed):
    history = History(vault, seed, edit_unseen)
    history.change_upstream()
    history.check()
    for change in history.random.sample(CHANGES * 2, 2 * len(CHANGES)):
        getattr(history, change)()
        history.check()


def test_going_back_to_earlier_content_computes_nothing(vault, project, edit_unseen):
    history = History(vault, 0, edit_unseen)
    history.change_upstream()
    for _ in range(3):
        history.check()
        edit_unseen(project / "src" / "a.py")
    assert history.computed == []
