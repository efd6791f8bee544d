"""No `re` pattern for logs, checkpoints or launch files takes more than linear time. `re` has no time-out."""

import ast
import importlib
import re
from collections.abc import Iterator
from pathlib import Path

import pytest

import trainlint
from tests.logs.backtracking import Pattern
from trainlint.logs.parsing.notices import CLUES, NOTICES
from trainlint.logs.patterns import Regex, needed_words

PACKAGE = Path(trainlint.__file__).parent
SEARCHES = ("search", "finditer", "findall", "sub", "split")


def patterns_of(package: str) -> Iterator[tuple[str | bytes, int, bool]]:
    """Each with its flags, and whether it is tried at every place of a text or only at one."""
    sources = {path: path.read_text(encoding="utf-8") for path in sorted((PACKAGE / package).rglob("*.py"))}
    code = "".join(sources.values())
    for path, source in sources.items():
        names = vars(importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)))
        for name, value in names.items():
            if isinstance(value, Regex | re.Pattern) and re.search(rf"(?m)^{name} = ", source):
                uses = set(re.findall(rf"\b{name}\.(?:re\.)?(\w+)", source if name[0] == "_" else code))
                compiled = value.re if isinstance(value, Regex) else value
                yield compiled.pattern, compiled.flags, not uses or not uses <= {"match", "fullmatch"}
        for call in ast.walk(ast.parse(source)):
            match call:
                case ast.Call(ast.Attribute(ast.Name("re"), use), [first, _, *_]) if use != "compile":
                    if isinstance(first, ast.Constant | ast.Name):
                        yield first.value if isinstance(first, ast.Constant) else names[first.id], 0, use in SEARCHES
    if package == "logs":
        yield from ((entry.pattern.source, re.ASCII, True) for entry in (*NOTICES, *CLUES))


@pytest.mark.parametrize("package", ["logs", "checkpoints", "launch"])
def test_work_grows_no_faster_than_the_text(package: str) -> None:
    slow = {}
    for source, flags, searched in dict.fromkeys(patterns_of(package)):
        text = source.decode("latin-1") if isinstance(source, bytes) else source
        slow[text] = Pattern(text, flags, searched=searched).slow_text()
    assert len(slow) > 8
    assert not {source: text for source, text in slow.items() if text}


@pytest.mark.parametrize("source", [r"(a+)+b", r"(?:a|aa)*b", r"\d++x", r"x\s*\s*y", r"<.*>", r"\w+?:"])
def test_the_count_tells_a_slow_pattern(source: str) -> None:
    assert Pattern(source, 0, searched=True).slow_text()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (r"^Key(?:Error|Miss): it is gone|No such rows?", [": it is gone", "no such row"]),
        (r"a [(|\]]+ bird\(s\)|x{0,2}yz*", [" bird", "y"]),
        (r"(?i)(?:(one)|two)|\d+", ["", ""]),
    ],
)
def test_the_words_that_a_pattern_needs(source: str, words: list[str]) -> None:
    assert needed_words(source) == words
