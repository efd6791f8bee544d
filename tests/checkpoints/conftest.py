import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    for framework in ("torch", "paddle"):
        script = Path(__file__).with_name("write_samples.py")
        subprocess.run([sys.executable, script, framework], cwd=folder, check=True, capture_output=True)
    return {path.name: path.read_bytes() for path in folder.iterdir()}
