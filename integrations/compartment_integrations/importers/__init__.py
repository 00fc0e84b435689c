"""Importing the files that people bring from other tools.

Names load on first use, since a hook imports one reader from this package and must start quickly.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from compartment_integrations.importers.imports import import_conversations as import_conversations
    from compartment_integrations.importers.imports import import_file as import_file
    from compartment_integrations.importers.records import ImportReport as ImportReport
else:
    __all__ = ["ImportReport", "import_conversations", "import_file"]

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from compartment_integrations.importers import imports

        return getattr(imports, name)
