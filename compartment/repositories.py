"""Which project a folder belongs to, as far as the folder and git can say."""

from __future__ import annotations

import os
import re
import zlib
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from compartment.errors import InvalidInput
from compartment.paths import StrPath

#: Everything, only what is in the scope of an agent, or only what is not.
Side = Literal["all", "here", "elsewhere"]

_MAX_NAME_CHARS = 60
_MAX_POINTER_BYTES = 8192
_MAX_HOPS = 4
_SECONDS = 5
# Walking a long history is not worth a hook's deadline where the remote already names the project.
_SECONDS_IF_SPARE = 0.5
_MARK = re.compile(r"-[0-9a-f]{6}$")
_RELATIVE = re.compile(r"(?:\.\.?|~)(?:$|[/\\])")
_REMOTE = re.compile(r"remote\.(.+?)\.url=(.+)")
# A URL or `user@host:path`. Scheme, credentials and port differ between clones of one repository.
_ADDRESS = re.compile(
    r"(?!file:)(?:(?P<scheme>[\w+]+://)(?:[^/]*@)?|(?:[^/@:]*@)?)(?P<host>[\w.-]{2,})"
    r"(?(scheme)(?::\d*)?/|:(?!//))(?P<path>[^?#]+).*"
)


class Checkout(NamedTuple):
    """A folder's project. `label` follows from git if it can, and `place` from the path of `root` alone.

    It is not `readable` if the folder is gone or git failed, and then says nothing against what is known.
    """

    root: str
    label: str
    place: str
    remote: str | None
    first_commit: str | None
    readable: bool


def project_of(folder: StrPath) -> str:
    """Return the label that git gives a folder's project, such as `api-3f9a2c`. Any vault understands it."""
    return checkout_of(folder).label


def checkout_of(folder: StrPath) -> Checkout:
    if "\0" in os.fspath(folder):
        raise InvalidInput("A project's folder holds a NUL character.", "Remove it.")
    root = project_root(folder)
    place = label_of(os.path.basename(root), os.path.normcase(root))
    try:
        name, remote, commit = _identify(root)
        readable = os.path.isdir(root)
    except OSError:
        name, remote, commit, readable = "", None, None, False
    label = label_of(name, identity) if (identity := remote or commit) else place
    return Checkout(_storable(root), label, place, remote, commit, readable)


def label_of(name: str, identity: str) -> str:
    words = "".join(char if char.isalnum() or char in "._-" else " " for char in name.removesuffix(".git"))
    mark = zlib.crc32(identity.encode("utf-8", "surrogatepass"))
    return f"{'-'.join(words.split())[:_MAX_NAME_CHARS] or 'root'}-{mark & 0xFFFFFF:06x}"


def name_in(label: str) -> str:
    """Return a label without its mark."""
    return _MARK.sub("", label)


def absolute_if_folder(project: Any) -> Any:
    """Make a project that is written as a path absolute. `acme/shop` is a name, and `./shop` a path."""
    is_written_so = isinstance(project, str) and (os.path.isabs(project) or _RELATIVE.match(project))
    if is_written_so or isinstance(project, os.PathLike):
        try:
            return os.path.abspath(os.path.expanduser(project))
        except (OSError, ValueError):
            raise InvalidInput(f"{str(project)[:80]!r} is not a usable folder.") from None
    return project


def _storable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def _identify(root: str, hops: int = 0) -> tuple[str, str | None, str | None]:
    """Return a repository's name, its remote and its first commit."""
    name = os.path.basename(root)
    folders = (os.path.join(root, ".git"), os.path.join(root, ".bare"), root)
    if not (git := next(filter(_is_git_folder, folders), None)):
        return name, None, None
    config = os.stat(os.path.join(git, "config"))
    version = (config.st_ino, config.st_ctime_ns)
    remote = None
    if (url := _remote_url(git, version)) and (address := _ADDRESS.fullmatch(url)):
        remote = f"{address['host']}/{address['path'].strip('/').removesuffix('.git')}".lower()
        name = remote.rpartition("/")[2]
    elif (
        url and hops < _MAX_HOPS and os.path.isdir(origin := os.path.join(root, url.removeprefix("file://")))
    ):
        # A clone of a folder is whatever that folder is.
        name, remote, _ = _identify(project_root(origin), hops + 1)
    try:
        return name, remote, _first_commit(git, version, _SECONDS if remote is None else _SECONDS_IF_SPARE)
    except LookupError:
        return name, remote, None


def _is_git_folder(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "config", "objects"))


@lru_cache(maxsize=256)
def _remote_url(git: str, _version: object) -> str | None:
    """Return the address of `origin`, or else of the first remote."""
    lines = _git(git, _SECONDS, "config", "--local", "--list")
    urls = {found[1]: found[2] for line in reversed(lines) if (found := _REMOTE.fullmatch(line))}
    return urls.get("origin") or next(reversed(urls.values()), None)


@lru_cache(maxsize=256)
def _first_commit(git: str, _version: object, seconds: float) -> str | None:
    """Raise LookupError, which is not cached, while there is no commit yet."""
    if os.path.exists(os.path.join(git, "shallow")):
        return None
    try:
        return _git(git, seconds, "rev-list", "--max-parents=0", "--branches", "--remotes")[-1]
    except TimeoutError:
        return None


def _git(git: str, seconds: float, *arguments: str) -> list[str]:
    import subprocess

    # Windows would otherwise look in the current folder first.
    folders = filter(os.path.isabs, os.get_exec_path())
    programs = (os.path.join(folder, "git.exe" if os.name == "nt" else "git") for folder in folders)
    if (program := next(filter(os.path.isfile, programs), None)) is None:
        raise FileNotFoundError("git")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [program, "--git-dir", git, "--no-replace-objects", *arguments],
            # With no protocol allowed, a partial clone cannot fetch what it lacks.
            env=inherited | {"GIT_ALLOW_PROTOCOL": "none"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.SubprocessError as error:
        raise (TimeoutError if isinstance(error, subprocess.TimeoutExpired) else OSError)(git) from error
    return done.stdout.decode(errors="replace").splitlines()


def project_root(folder: StrPath) -> str:
    """Return the folder that a repository's worktrees and subfolders share, or else `folder` itself."""
    start = here = os.path.realpath(folder)
    home = os.path.realpath(os.path.expanduser("~"))
    # A repository of dotfiles at home does not make one project of everything beneath it.
    while here != home:
        marker = os.path.join(here, ".git")
        if os.path.isdir(marker):
            return here
        if git_folder := _follow(marker, "gitdir:"):
            common = _follow(os.path.join(git_folder, "commondir")) or git_folder
            parent, name = os.path.split(common)
            return parent if name in (".git", ".bare") else common
        here, name = os.path.split(here)
        if not name:
            break
    return start


def _follow(pointer: str, prefix: str = "") -> str | None:
    """Return the folder that one of git's one-line files names."""
    if not os.path.isfile(pointer):
        return None
    try:
        with open(pointer, "rb") as file:
            line = os.fsdecode(file.readline(_MAX_POINTER_BYTES)).strip()
        if line and line.startswith(prefix):
            return os.path.realpath(os.path.join(os.path.dirname(pointer), line.removeprefix(prefix).strip()))
    except (OSError, ValueError):
        pass
    return None
