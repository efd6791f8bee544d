"""The imports of a Python text, found without parsing it."""

import re
from collections.abc import Iterator

MAX_NAME = 500  # characters
MAX_NAME_PARTS = 1_000

_IMPORT = re.compile(
    r"\n[ \t]*+(?:from[ \t]++(\.*+)[ \t]*+((?!import\b)[\w.]++|)[ \t]*+)?import\b[ \t]*+"
    r"(\([^()]*+\)|(?:[^\r\n#;\\]++|\\\r?\n)*+)"
)
_MANY_PARTS = re.compile(r"\.(?:[\s\\]*+\w++[\s\\]*+\.){20,}+")
_LISTED = re.compile(r"#.*|(?:^|,|\()(?:[\s\\]|#.*)*+([\w.]+)")


def imports_in(text: str) -> Iterator[tuple[int, str]]:
    """Each imported name in full, with the number of dots before it. That of `import *` is its module's."""
    for dots, module, members in _IMPORT.findall("\n" + text):
        for member in [""] if members.startswith("*") else filter(None, _LISTED.findall(members)):
            if len(name := f"{module}.{member}".strip(".")) <= MAX_NAME:
                yield len(dots), name


def has_endless_name(text: str) -> bool:
    """To be asked before any parse: Python's parser takes memory by the square of the parts of an imported name."""
    names = _MANY_PARTS.findall(text) if text.count(".") >= MAX_NAME_PARTS else ()
    return any(name.count(".") >= MAX_NAME_PARTS for name in names)
