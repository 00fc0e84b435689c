"""The folder's key. It follows from the passphrase and the salt that every file begins with.

So no one file is needed for joining, and machines that are given the same new passphrase agree on the new key
without a word. Nothing under an old key leads to a newer one.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from compartment.errors import FileUnusable, InvalidInput, WrongPassphrase
from compartment.paths import StrPath
from compartment.storage.keys import MAGIC, PROFILES, Key
from compartment.storage.sync_state import SyncState
from compartment.sync.cipher import Header, folder_key, seal, unseal
from compartment.sync.folder import File

# Whoever can write to the folder could otherwise have a passphrase stretched without end.
_MOST_SALTS = 4


class Passphrase:
    """A passphrase, with the keyfile that is given, or else with the vault's and with none."""

    def __init__(self, text: str, own: Key | None, keyfile: StrPath | None = None) -> None:
        self.text = text
        self._own = own
        self._keyfile = keyfile
        self._keys: dict[bytes, list[bytes]] = {}

    def key_to(self, header: Header) -> bytes | None:
        return next(filter(header.opens_with, self.keys(header.salt)), None)

    def keys(self, salt: bytes) -> list[bytes]:
        if not (salt.startswith(MAGIC) and salt[len(MAGIC)] in PROFILES):
            return []
        if salt not in self._keys:
            derived = [Key.derive(self.text, salt, self._keyfile)]
            if self._keyfile is None and self._own and self._own.keyfile_digest:
                derived.append(self._own.renewed(self.text, salt))
            self._keys[salt] = list(map(folder_key, derived))
        return self._keys[salt]


class Keys:
    """The keys in a `SyncState`. There are several salts if two machines each began in an empty folder."""

    def __init__(self, state: SyncState, own: Key) -> None:
        self._state = state
        self._own = own
        if state.next_keys and (opened := unseal(own, bytes.fromhex(state.next_keys))):
            keys, retired = json.loads(opened)
            self._replace(keys, state.generation + 1)
            for machine in retired:
                state.retired[machine] = state.generation
                state.peers.pop(machine, None)
            state.owes_snapshot = True
        state.next_keys = None

    def for_writing(self) -> tuple[bytes, int, bytes]:
        salt = min(self._state.keys)
        return bytes.fromhex(salt), self._state.generation, bytes.fromhex(self._state.keys[salt])

    def key_to(self, header: Header) -> bytes | None:
        key = bytes.fromhex(self._state.keys.get(header.salt.hex(), ""))
        return key if key and header.opens_with(key) else None

    def is_superseded(self, header: Header) -> bool:
        """Say whether a file is one of this sync's, under a passphrase that no longer counts."""
        state = self._state
        ours = header.salt.hex() in (*state.keys, *state.former_salts)
        return ours and header.generation < state.generation and not self.key_to(header)

    def hand_over(self, passphrase: str, new: Key, retired: Sequence[str]) -> None:
        """Prepare for a change of the vault's key. It takes effect when, and only if, the vault has that."""
        salts = map(bytes.fromhex, self._state.keys)
        keys = {
            salt.hex(): folder_key(new if salt == new.salt else new.renewed(passphrase, salt)).hex()
            for salt in salts
        }
        used = {*self._state.former_keys, *map(_digest, self._state.keys.values())}
        if retired and not used.isdisjoint(map(_digest, keys.values())):
            raise InvalidInput(
                "The sync has had this passphrase before, so it would not lock a retired machine out.",
                "Choose one that no machine has had.",
            )
        if keys != self._state.keys:
            self._state.next_keys = seal(new, json.dumps([keys, retired]).encode()).hex()

    def is_the_folders(self, passphrase: Passphrase) -> bool:
        salt, _, key = self.for_writing()
        return key in passphrase.keys(salt)

    def admit(
        self, folder: Path, found: Sequence[File], own: Passphrase | None, other: Passphrase | None
    ) -> None:
        """Get the keys to a folder's files from the vault's passphrase or another, or say why that fails."""
        state, headers = self._state, [file.header for file in found if file.header]
        if not state.keys or (state.folder != str(folder) and headers and not any(map(self.key_to, headers))):
            self._join(folder, found, headers, [it for it in (other, own) if it])
        for header in self._unopened(headers):
            self._try(header, own, other)
        state.generation = max([state.generation, *(it.generation for it in headers if self.key_to(it))])
        for file in found:
            if file.header and self._is_news_of_a_change(file.header):
                raise WrongPassphrase(
                    f"The passphrase was changed on another machine ({file.path.name} does not open), "
                    "so this one has stopped syncing.",
                    "Run `compartment passphrase` here and give the same new one. Nothing is lost meanwhile.",
                )

    def _join(
        self,
        folder: Path,
        found: Sequence[File],
        headers: Sequence[Header],
        passphrases: Sequence[Passphrase],
    ) -> None:
        state = self._state
        if headers:
            header, key = opened_by(folder, headers, passphrases, folder_key(self._own))
            state.keys, state.generation = {header.salt.hex(): key.hex()}, header.generation
            state.peers, state.retired, state.former_salts = {}, {}, []
        elif found:
            raise not_arrived(folder)
        elif passphrases and passphrases[0] is not passphrases[-1]:
            raise WrongPassphrase(
                f"{folder} holds no sync yet, and a new one takes this vault's own passphrase.",
                "Leave the other passphrase out, or wait for the other machine's files.",
            )
        else:
            state.keys, state.generation = {self._own.salt.hex(): folder_key(self._own).hex()}, 0

    def _unopened(self, headers: Sequence[Header]) -> Iterator[Header]:
        for header in _likeliest(headers):
            if not self.key_to(header) and not self.is_superseded(header):
                yield header

    def _try(self, header: Header, own: Passphrase | None, other: Passphrase | None) -> None:
        state = self._state
        for passphrase in filter(None, (own, other)):
            if not (key := passphrase.key_to(header)):
                continue
            if self.is_the_folders(passphrase) and header.salt.hex() not in state.keys:
                state.keys[header.salt.hex()] = key.hex()
                return
            # The vault's own may be the very passphrase that the folder has left behind.
            if passphrase is other:
                self._replace({header.salt.hex(): key.hex()}, max(header.generation, state.generation + 1))
                return

    def _is_news_of_a_change(self, header: Header) -> bool:
        same_salt = header.salt.hex() in self._state.keys
        return not self.key_to(header) and header.generation + same_salt > self._state.generation

    def _replace(self, keys: dict[str, str], generation: int) -> None:
        state = self._state
        state.former_salts = sorted({*state.former_salts, *state.keys} - keys.keys())
        state.former_keys = sorted({*state.former_keys, *map(_digest, state.keys.values())})
        state.keys, state.generation = keys, generation


def opened_by(
    folder: Path, headers: Sequence[Header], passphrases: Sequence[Passphrase], known: bytes | None = None
) -> tuple[Header, bytes]:
    """Return a file of the latest generation that a `known` key or a passphrase opens, with its key."""
    latest = max(header.generation for header in headers)
    for header in _likeliest([header for header in headers if header.generation == latest]):
        if known and header.opens_with(known):
            return header, known
        for passphrase in passphrases:
            if key := passphrase.key_to(header):
                return header, key
    if not passphrases:
        raise WrongPassphrase(
            f"Joining the sync in {folder} takes its passphrase, once.", "Give `passphrase`."
        )
    raise WrongPassphrase(
        f"The passphrase does not open the files in {folder}.",
        "Give the one that the other machines have now, and their keyfile if they have one.",
    )


def not_arrived(folder: Path) -> FileUnusable:
    return FileUnusable(
        f"{folder} holds nothing whole to join.",
        "Run `compartment sync FOLDER` on the other machine, and wait until its files have arrived here.",
    )


def _likeliest(headers: Sequence[Header]) -> list[Header]:
    ranked = sorted(headers, key=lambda header: (-header.generation, header.salt))
    salts = list(dict.fromkeys(header.salt for header in ranked))[:_MOST_SALTS]
    return [header for header in ranked if header.salt in salts]


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
