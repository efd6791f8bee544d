"""Patterns that are compiled when they are first used, so that importing the analyser costs nothing."""

from functools import cached_property
from typing import TYPE_CHECKING, AnyStr, Generic

if TYPE_CHECKING:
    import regex


class Lazy(Generic[AnyStr]):
    def __init__(self, source: AnyStr) -> None:
        self.source: AnyStr = source

    @cached_property
    def re(self) -> "regex.Pattern[AnyStr]":
        import regex

        # ASCII, because Chinese prose runs into an error's name with no space between them.
        return regex.compile(self.source, regex.ASCII)
