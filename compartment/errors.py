"""Every way in which Compartment says no. Each has a stable code, an exit status and a remedy."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec

_END_CHARS = 1000

_MODULES = {
    "a2a": ("a2a",),
    "multilingual": ("onnx", "huggingface_hub"),
    "panel": ("PIL", "pystray", "sv_ttk"),
}


class VaultError(Exception):
    """The root of the error tree. `message` says what is wrong and `remedy` what to do about it."""

    code = "error"
    exit_status = 1
    remedy = "Try again. If it keeps happening, run `compartment doctor`."

    def __init__(self, message: str, remedy: str | None = None) -> None:
        # A message may quote an input, which can be of any length.
        if len(message) > 2 * _END_CHARS:
            message = f"{message[:_END_CHARS]}…{message[-_END_CHARS:]}"
        super().__init__(message)
        self.message = message
        if remedy is not None:
            self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


class InvalidInput(VaultError, ValueError):
    code = "invalid_input"
    exit_status = 2
    remedy = "Correct it and try again."


class NotOneClaim(InvalidInput):
    """The text is too long or has several parts. `pieces` are its claims.

    If they all `fit` the limit, they would be accepted. `store_many(pieces, split=True)` always takes them.
    """

    code = "not_one_claim"
    exit_status = 3
    remedy = "Store the pieces one by one."

    def __init__(
        self, message: str, remedy: str | None = None, pieces: Sequence[str] = (), fit: bool = True
    ) -> None:
        super().__init__(message, remedy)
        self.pieces = list(pieces)
        self.fit = fit


class TooLarge(InvalidInput):
    code = "too_large"
    exit_status = 4
    remedy = "Send it in smaller parts."


class NotFound(VaultError, LookupError):
    code = "not_found"
    exit_status = 5
    remedy = "Check the id against a search or a listing."


class AmbiguousId(InvalidInput):
    code = "ambiguous_id"
    exit_status = 6
    remedy = "Give more characters of the id."


class Conflict(VaultError):
    """The request is well formed, but does not fit the present state of the thing it names."""

    code = "conflict"
    exit_status = 7
    remedy = "Read it again and decide anew."


class Forbidden(VaultError):
    code = "forbidden"
    exit_status = 8
    remedy = "Ask the vault's owner to do this."


class UnknownFormat(InvalidInput):
    code = "unknown_format"
    exit_status = 9
    remedy = "`compartment import --help` lists the formats that can be imported."


class WrongPassphrase(VaultError):
    code = "wrong_passphrase"
    exit_status = 10
    remedy = "Check the passphrase, and the keyfile if the vault has one."


class Locked(VaultError):
    code = "locked"
    exit_status = 11
    remedy = "Run `compartment unlock` in a terminal."


class VaultMissing(VaultError):
    code = "vault_missing"
    exit_status = 12
    remedy = "Run `compartment init` to create one, or name another with --vault."


class VaultExists(VaultError):
    code = "vault_exists"
    exit_status = 13
    remedy = "Use it as it is, or choose another path."


class VaultEmpty(VaultError):
    code = "vault_empty"
    exit_status = 14
    remedy = "Restore it from a backup, or delete the file and run `compartment init`."


class VaultDamaged(VaultError):
    code = "vault_damaged"
    exit_status = 15
    remedy = "Restore a backup, or copy what is readable with `compartment salvage`."


class FormatTooNew(VaultError):
    code = "format_too_new"
    exit_status = 16
    remedy = "Upgrade Compartment, then restart this program."


class DiskFull(VaultError):
    code = "disk_full"
    exit_status = 17
    remedy = "Free some space and try again. What was stored before is safe."


class FileUnusable(VaultError):
    """A file or folder cannot be read or written."""

    code = "file_unusable"
    exit_status = 18
    remedy = "Check the path and its permissions."


class Busy(VaultError):
    code = "busy"
    exit_status = 19
    remedy = "Wait for the other program to finish, then try again."


class Closed(VaultError):
    code = "closed"
    exit_status = 20
    remedy = "Open it again."


class ModelMismatch(VaultError):
    code = "model_mismatch"
    exit_status = 30
    remedy = "Run `compartment reindex --re-embed` to embed the vault with the installed model."


class ModelUnavailable(VaultError):
    code = "model_unavailable"
    exit_status = 31
    remedy = "Reinstall Compartment."


class KeeperFailed(VaultError):
    code = "keeper_failed"
    exit_status = 40
    remedy = "Run `compartment lock`, then `compartment unlock`."


class KeeperOutdated(KeeperFailed):
    code = "keeper_outdated"
    exit_status = 41
    remedy = "Run `compartment lock`, then `compartment unlock`, to start the new one."


def require_extra(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InvalidInput(
            f"{purpose} needs the `{extra}` extra, which is not installed.",
            f"Install Compartment again as 'compartment-vault[{extra}]', or from its source as '.[{extra}]'.",
        )
