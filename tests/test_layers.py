"""import-linter checks which package may import which. These are the rules that it cannot see."""

import subprocess
import sys
from pathlib import Path

import compartment


def test_the_core_names_no_front_end():
    front_ends = ("compartment_dashboard", "compartment_integrations", "compartment_tray")
    files = Path(compartment.__file__).parent.rglob("*.py")
    assert [file for file in files for name in front_ends if name in file.read_text("utf-8")] == []


def test_a_client_loads_nothing_heavy():
    program = """
import sys
from compartment import *
from compartment.vault import operations
operations()
print(*sorted({"numpy", "onnxruntime", "sqlcipher3", "tokenizers"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
