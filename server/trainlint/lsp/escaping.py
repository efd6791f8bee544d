"""Keeps what is quoted from the user's files from acting as markup in an editor."""

import re

from trainlint.wording import printable

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def for_notice(text: str) -> str:
    """One line of text in which VS Code finds no `[text](command:...)` link."""
    return printable(" ".join(text.split())).replace("](", "] (")


def for_markdown(text: str) -> str:
    """One line of Markdown that is displayed as exactly this text."""
    return _PUNCTUATION.sub(r"\\\g<0>", printable(" ".join(text.split())))
