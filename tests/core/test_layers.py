import ast
import subprocess
import sys
from pathlib import Path

import compartment

CORE = Path(compartment.__file__).parent
FRONT_ENDS = [CORE.parent / folder for folder in ("dashboard", "integrations", "tray")]

# From the bottom up. Whatever is not named is a capability.
LAYERS = [
    {"__version__", "errors", "environment", "paths", "records", "plain", "caller", "cores", "threads"},
    {"files", "extras", "arguments", "bounds", "projects", "text"},
    {"storage", "embedding"},
    {"search"},
    {"engine", "session", "operations", "known_settings", "known_projects"},
    {"capabilities"},
    {"vault"},
    {"keeper"},
    {"cli", "__init__", "__main__"},
]
BELOW_THE_PUBLIC_API = {"storage", "embedding", "search", "engine", "session"}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def layer_of(name):
    named = (number for number, layer in enumerate(LAYERS) if name in layer)
    return next(named, LAYERS.index({"capabilities"}))


def test_imports_in_the_library_run_downward():
    upward = [
        (str(file.relative_to(CORE)), ".".join(name))
        for file in CORE.rglob("*.py")
        for name in imports_of(file)
        if name[0] == "compartment"
        and layer_of(name[1]) > layer_of(file.relative_to(CORE).parts[0].removesuffix(".py"))
    ]
    assert upward == []


def test_the_core_names_no_front_end():
    front_ends = ("compartment_dashboard", "compartment_integrations", "compartment_tray")
    assert [
        file for file in CORE.rglob("*.py") for name in front_ends if name in file.read_text("utf-8")
    ] == []


def test_front_ends_stay_above_storage():
    files = [file for folder in FRONT_ENDS for file in folder.rglob("*.py")]
    assert files
    assert [
        (file.name, name)
        for file in files
        for name in imports_of(file)
        if name[0] in ("sqlite3", "sqlcipher3")
        or (name[0] == "compartment" and BELOW_THE_PUBLIC_API & {*name[1:2]})
    ] == []


def test_a_client_loads_nothing_heavy():
    program = """
import sys
from compartment import *
from compartment.operations import table
table()
print(*sorted({"numpy", "onnxruntime", "sqlcipher3", "tokenizers"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
