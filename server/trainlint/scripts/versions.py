"""The oldest Python that a project says it runs on, read from its files."""

import re
from pathlib import Path

from trainlint.scripts.sources import View

# In the order in which they are trusted.
_FILES = {
    ".venv/pyvenv.cfg": r"(?m)^version(?:_info)? *= *3\.(\d+)",
    "venv/pyvenv.cfg": r"(?m)^version(?:_info)? *= *3\.(\d+)",
    ".python-version": r"(?m)^(?:cpython[-@])?3\.(\d+)",
    "environment.yml": r"(?m)^\s*- *python *[>=]=? *3\.(\d+)",
    "environment.yaml": r"(?m)^\s*- *python *[>=]=? *3\.(\d+)",
    "pyproject.toml": r"""(?m)^(?:requires-)?python *= *["'](?:>=|==|~=|\^|~)? *3\.(\d+)""",
}


def python_version(project: View, script: Path) -> tuple[int, int] | None:
    for name, pattern in _FILES.items():
        if (file := project.read_data(script, name)) and (found := re.search(pattern, file[1])):
            return 3, int(found[1])
    return None
