"""Every command, under the heading that `--help` gives it, and where to load it from."""

SECTIONS = {
    "Vault": {
        "init": "compartment.cli.setup:init",
        "unlock": "compartment.cli.locking:unlock",
        "lock": "compartment.cli.locking:lock",
        "status": "compartment.cli.overview:status",
        "config": "compartment.cli.config:config",
        "demo": "compartment.cli.demo:demo",
        "panel": "compartment_tray.command:panel",
    },
    "Memories": {
        "store": "compartment.cli.writing:store",
        "search": "compartment.cli.reading:search",
        "get": "compartment.cli.reading:get",
        "list": "compartment.cli.reading:list_memories",
        "recent": "compartment.cli.reading:recent",
        "history": "compartment.cli.reading:history",
        "profile": "compartment.cli.profile:profile",
        "edit": "compartment.cli.writing:edit",
        "forget": "compartment.cli.forgetting:forget",
        "restore": "compartment.cli.forgetting:restore",
        "expire": "compartment.cli.forgetting:expire",
    },
    "Conversations": {
        "conversations": "compartment.cli.conversations:conversations",
    },
    "Graph": {
        "link": "compartment.cli.graph:link",
        "relations": "compartment.cli.graph:relations",
        "unlink": "compartment.cli.graph:unlink",
    },
    "Agents": {
        "integrate": "compartment_integrations.hosts.commands:integrate",
        "hook": "compartment_integrations.hosts.commands:hook",
        "doctor": "compartment_integrations.doctor:doctor",
        "serve": "compartment_integrations.mcp.command:serve",
        "guard": "compartment.cli.guard:guard",
        "handoff": "compartment.cli.handoffs:handoff",
        "token": "compartment.cli.tokens:token",
    },
    "In and out": {
        "import": "compartment_integrations.importers.cli:import_memories",
        "import-claude": "compartment_integrations.hooks.commands:import_claude",
        "export": "compartment.cli.exporting:export",
    },
    "Safekeeping": {
        "backup": "compartment.cli.trust:backup",
        "restore-backup": "compartment.cli.trust:restore_backup",
        "verify": "compartment.cli.trust:verify",
        "salvage": "compartment.cli.trust:salvage",
        "merge": "compartment.cli.trust:merge",
        "audit": "compartment.cli.trust:audit",
        "passphrase": "compartment.cli.trust:passphrase",
    },
    "Artifacts": {
        "artifact": "compartment.cli.artifacts:artifact",
        "usage": "compartment.cli.usage:usage",
    },
    "Models": {
        "models": "compartment.cli.models:models",
        "reindex": "compartment.cli.models:reindex",
    },
    "Upkeep": {
        "retag": "compartment.cli.upkeep:retag",
        "atomize": "compartment.cli.upkeep:atomize",
        "opinions": "compartment.cli.upkeep:opinions",
        "pack": "compartment.cli.upkeep:pack",
    },
    "Shell": {
        "completion": "compartment.cli.setup:completion",
    },
}
