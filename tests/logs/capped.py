"""Runs a module's `outcomes()` in a process of its own, under a cap on memory and on CPU time."""

import json
import subprocess
import sys
from pathlib import Path

_PROGRAM = """
import importlib, json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]) << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
print(json.dumps(importlib.import_module(sys.argv[1]).outcomes()))
"""


def capped(module: str, megabytes: int) -> dict:
    command = [sys.executable, "-c", _PROGRAM, module, str(megabytes)]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
