"""Makes matching cheap: a pattern is compiled when it is first used, and lines of one shape can share a result."""

import re
from functools import cached_property
from typing import AnyStr, Generic

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


class LazyPattern(Generic[AnyStr]):
    """A group is never repeated possessively, which Python gets wrong before 3.11.5: `(?>...)` does the same."""

    def __init__(self, source: AnyStr) -> None:
        self.source: AnyStr = source

    @cached_property
    def re(self) -> re.Pattern[AnyStr]:
        # ASCII, because Chinese prose runs into an error's name with no space between them.
        return re.compile(self.source, re.ASCII)


def start_of(found: re.Match[str]) -> int:
    """Where a match starts without its lead-in, which the empty group `at` may mark the end of."""
    return max(found.start(), found.start("at")) if "at" in found.re.groupindex else found.start()


def without_digits(text: str) -> str:
    return text.encode(errors="replace").translate(None, b"0123456789").decode()


def shape_of(text: str) -> str:
    """With every digit a zero."""
    return text.encode(errors="replace").translate(_ZEROS).decode()
