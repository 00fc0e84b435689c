"""Words that exclude one another: whoever prefers one of a row does not also prefer another.

A row reads `subject: one | other`. Words within one alternative mean the same. The subject words are
implied by the alternatives, so "tabs" and "tabs for indentation" speak of the same thing.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Literal

Sort = Literal["quality", "thing", "broad", "manner"]

# A quality describes something else: a short answer, a dark theme.
_QUALITIES = """
: dark | light
: short brief concise terse succinct shorter | long detailed verbose lengthy thorough longer in_depth
: small tiny smaller | large big huge larger bigger
: formal | casual informal
: strict | loose lenient relaxed
: static statically | dynamic dynamically
: single | double
: absolute | relative
: sync synchronous | async asynchronous
: explicit | implicit
: remote remotely | in_person onsite on_site
: manual manually | automatic automatically automated
: metric | imperial
: enabled on | disabled off
: mandatory required | optional
: hot warm | cold iced
: spicy | mild
: quiet | loud lively noisy
: early | late
: fast quick | slow
: good great excellent wonderful brilliant | bad terrible awful poor horrible
: simple easy | complex complicated hard difficult
: cheap affordable | expensive overpriced
: useful helpful valuable worthwhile | useless pointless unhelpful
: reliable stable | unreliable flaky unstable
: safe secure | unsafe insecure dangerous
: clear readable | confusing unclear unreadable
: overrated | underrated
: interesting fun exciting | boring dull
: beautiful pretty elegant | ugly
: high | low
: more | fewer less
: public | private
: with | without
: window | aisle
: serif | sans_serif
: daily | weekly | monthly
: uppercase | lowercase
: functional | object_oriented
: british | american
"""
# A thing fills one role, so naming it is enough to tell the matter.
_THINGS = """
indentation indent indenting: tab | space
editor ide editing text code keybinding: vim | neovim | emacs | vs_code vscode | sublime_text | zed | helix
  | pycharm | intellij | cursor | nano
shell: bash | zsh | fish | nushell | powershell
browser web browsing: firefox | chrome | safari | edge | brave
terminal emulator: iterm iterm2 | alacritty | kitty | wezterm | ghostty
package manager management: npm | yarn | pnpm | bun
package manager management dependency: pip | poetry | uv | pipenv | conda | pdm
test testing framework runner: pytest | unittest
test testing framework runner: jest | vitest | mocha
test testing framework: playwright | cypress | selenium
linter linting formatter formatting: ruff | black | flake8 | pylint
type checker checking: mypy | pyright
container: docker | podman
database: postgres postgresql | mysql | sqlite | mongodb | mariadb
frontend framework: react | vue | svelte | angular
web framework: django | flask | fastapi
cloud provider: aws | gcp google_cloud | azure
os operating system: linux | macos | windows
phone: iphone ios | android
temperature unit: celsius | fahrenheit
distance unit: kilometre kilometer | mile
naming name: snake_case | camelcase camel_case | kebab_case | pascalcase
git workflow: rebase rebasing | merge merging
repository repo: monorepo | polyrepo
architecture: monolith | microservice
"""
# These serve many ends, so they are rivals only for a stated one.
_BROAD = """
language: python | go golang | rust | java | kotlin | typescript | javascript | ruby | c++ | c# | r | julia
  | swift | scala | elixir | php | bash | perl
format: json | yaml | toml | xml | csv | markdown
api: rest | graphql | grpc
drink drinking: tea | coffee
: email | slack | phone phone_call | sms
: train | plane flying | bus | car driving | bike cycling
"""
# A manner says how or when, and so can follow a preposition: answers in German, meetings on Monday.
_MANNERS = """
: english | german | french | spanish | russian | chinese | japanese | portuguese | italian | korean
: morning | afternoon | evening | night
: monday | tuesday | wednesday | thursday | friday | saturday | sunday
: celsius | fahrenheit
: email | slack | phone | sms
: home | office
tone: formal | casual informal
: train | plane | bus | car | bike
"""
_TABLES: dict[Sort, str] = {"quality": _QUALITIES, "thing": _THINGS, "broad": _BROAD, "manner": _MANNERS}


@dataclass(frozen=True, eq=False)
class Row:
    sort: Sort
    subject: frozenset[str]
    alternatives: dict[str, int]


def singular(word: str) -> str:
    """Return a form that a word shares with its plural or, in Russian, with its other cases."""
    if "а" <= word[-1] <= "я":
        return word.removesuffix("м").rstrip("аеиоуыэюяйь") or word
    if len(word) <= 3 or word.endswith("ss"):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


def rows_of(word: str) -> list[Row]:
    """Return the rows in which a word, in its `singular` form, is an alternative."""
    return _index().get(word, [])


@cache
def _index() -> dict[str, list[Row]]:
    index: dict[str, list[Row]] = {}
    for sort, table in _TABLES.items():
        for line in table.replace("\n  ", " ").strip().splitlines():
            subject, _, choices = line.partition(":")
            places = {singular(word): n for n, same in enumerate(choices.split("|")) for word in same.split()}
            row = Row(sort, frozenset(map(singular, subject.split())), places)
            for word in places:
                index.setdefault(word, []).append(row)
    return index
