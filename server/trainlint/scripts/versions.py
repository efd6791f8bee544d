"""The versions of Python and PyTorch that a project states in its files."""

import re
from pathlib import Path

from trainlint.scripts.sources import View

# In the order in which they are trusted.
_PYTHON_FILES = {
    ".venv/pyvenv.cfg": r"(?m)^version(?:_info)? *= *3\.(\d+)",
    "venv/pyvenv.cfg": r"(?m)^version(?:_info)? *= *3\.(\d+)",
    ".python-version": r"(?m)^(?:cpython[-@])?3\.(\d+)",
    "environment.yml": r"(?m)^\s*- *python *[>=]=? *3\.(\d+)",
    "environment.yaml": r"(?m)^\s*- *python *[>=]=? *3\.(\d+)",
    "pyproject.toml": r"""(?m)^(?:requires-)?python *= *["'](?:>=|==|~=|\^|~)? *3\.(\d+)""",
}
_REQUIREMENT_FILES = ("requirements.txt", "environment.yml", "environment.yaml", "pyproject.toml", "setup.py")
# As pip, conda and Poetry write it: `torch>=1.8,<2`, `pytorch::pytorch=1.7.1`, `torch = "^1.13"`.
_PYTORCH = re.compile(r"""(?m)^[^#\n]*?(?<![\w.-])(?:py)?torch *(?:= *["'](?=[\d^~<>=]))?([\d^~<>=!][^"'#;\n]*)""")
_LIMIT = re.compile(r"(?:^|,) *(<=?|==?|~=?|\^|) *(\d+)(?:\.(\d+))?(\.\d+)?")


def python_version(project: View, script: Path) -> tuple[int, int] | None:
    """The oldest Python that the project runs on."""
    for name, pattern in _PYTHON_FILES.items():
        if (file := project.read_data(script, name)) and (found := re.search(pattern, file[1])):
            return 3, int(found[1])
    return None


def pins_pytorch_below(project: View, script: Path, version: tuple[int, int]) -> bool:
    """Whether the project's requirements rule out this version of PyTorch and all later ones."""
    files = filter(None, (project.read_data(script, name) for name in _REQUIREMENT_FILES))
    requirement = next((found[1] for _, text in files if (found := _PYTORCH.search(text))), "")
    for operator, major, minor, patch in _LIMIT.findall(requirement):
        limit = int(major), int(minor or 0)
        if operator == "<":
            is_below = limit < version or (limit == version and patch in ("", ".0"))
        elif operator == "^" or (operator == "~=" and not patch) or not (minor or operator == "<="):
            is_below = limit[0] < version[0]  # any minor version is allowed
        else:
            is_below = limit < version
        if is_below:
            return True
    return False
