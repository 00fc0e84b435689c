"""An encrypted, offline, single-file memory for AI agents.

Names load on first use: a hook that runs on every prompt imports this package too.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from compartment.access.records import *  # noqa: F403
    from compartment.artifacts.records import *  # noqa: F403
    from compartment.async_vault import AsyncVault as AsyncVault
    from compartment.backup.records import *  # noqa: F403
    from compartment.briefing.records import *  # noqa: F403
    from compartment.conversations.records import *  # noqa: F403
    from compartment.dependencies.records import *  # noqa: F403
    from compartment.errors import *  # noqa: F403
    from compartment.graph.records import *  # noqa: F403
    from compartment.guard.records import *  # noqa: F403
    from compartment.handoffs.records import *  # noqa: F403
    from compartment.keeper.control import *  # noqa: F403
    from compartment.namespaces.records import *  # noqa: F403
    from compartment.packs.records import *  # noqa: F403
    from compartment.projects.records import *  # noqa: F403
    from compartment.records import *  # noqa: F403
    from compartment.reindex.records import *  # noqa: F403
    from compartment.storage.keys import KdfProfile as KdfProfile
    from compartment.sync.records import *  # noqa: F403
    from compartment.transfer.records import *  # noqa: F403
    from compartment.usage.records import *  # noqa: F403
    from compartment.vault import Vault as Vault
else:
    _PUBLIC = {
        "compartment.access.records": "Granted Token",
        "compartment.artifacts.records": "Artifact Excerpt Lookup",
        "compartment.async_vault": "AsyncVault",
        "compartment.backup.records": "AuditEntry Backup BackupRestored PassphraseChanged Problem Salvaged "
        "Verification",
        "compartment.briefing.records": "Learned Mirrored Profile Told",
        "compartment.conversations.records": "AddedTurns Conversation Turn TurnHit",
        "compartment.dependencies.records": "File Glob Ref Value",
        "compartment.errors": "AmbiguousId Busy Closed Conflict DiskFull FileUnusable Forbidden FormatTooNew "
        "InvalidInput KeeperFailed KeeperOutdated Locked ModelMismatch ModelUnavailable NotFound NotOneClaim "
        "TooLarge UnknownFormat VaultDamaged VaultEmpty VaultError VaultExists VaultMissing WrongPassphrase",
        "compartment.graph.records": "About Entity Neighbourhood Relation TagMap",
        "compartment.guard.records": "Anchor Match Verdict",
        "compartment.handoffs.records": "Commit Finding Handoff Scanned",
        "compartment.keeper.control": "change_passphrase connect is_unlocked lock restore_backup unlock",
        "compartment.namespaces.records": "Namespace",
        "compartment.packs.records": "Pack SignedPack",
        "compartment.projects.records": "Project",
        "compartment.records": "Atomized Hit Judged Machine Memory Page Question Retagged Stats Status "
        "Stored Swept SyncStatus",
        "compartment.reindex.records": "Reindexed",
        "compartment.storage.keys": "KdfProfile",
        "compartment.sync.records": "Merged Synced",
        "compartment.transfer.records": "Exported ImportedMemory ImportedRelation Outcome Skipped",
        "compartment.usage.records": "Usage UsageRow",
        "compartment.vault": "Vault",
    }
    _MODULES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'compartment' has no attribute {name!r}")
        return getattr(__import__(_MODULES[name], fromlist=[name]), name)

    def __dir__():
        return [*__all__, "__version__"]
