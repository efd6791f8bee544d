"""Telling code from strings and comments without parsing, so that it works on broken text too."""

import re

STRING_OR_COMMENT = r"""(?P<comment>\#[^\r\n]*)
    | '''(?:[^'\\]++|\\.|'(?!''))*+''' | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"
    | '(?:[^'\\\n]++|\\.)*+'? | "(?:[^"\\\n]++|\\.)*+"? """
FLAGS = re.VERBOSE | re.DOTALL


def code_only(text: str) -> str:
    return re.sub(STRING_OR_COMMENT, "''", text, flags=FLAGS)


def without_comments(text: str) -> str:
    """Strings stay, as they may name what is called."""
    return re.sub(STRING_OR_COMMENT, lambda found: "" if found["comment"] else found[0], text, flags=FLAGS)
