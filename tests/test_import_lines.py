"""Imports, found without parsing."""

import pytest

from trainlint.import_lines import MAX_NAME_PARTS, has_endless_name, imports_in


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("import a.b as c, d  # e", [(0, "a.b"), (0, "d")]),
        ("from . import a; b = 1", [(1, "a")]),
        ("if x:\n    from ..a import (\n  b as c,  # d\n  e)", [(2, "a.b"), (2, "a.e")]),
        ("from a import b, \\\r\n  c", [(0, "a.b"), (0, "a.c")]),
        ("from .a import *", [(1, "a")]),
        ("important = 1", []),
    ],
)
def test_each_imported_name_is_given_in_full(text, names):
    assert list(imports_in(text)) == names


@pytest.mark.parametrize("dot", [".", " . ", ".\\\n"])
def test_a_name_of_too_many_parts_is_seen_however_it_is_spaced(dot):
    assert has_endless_name("import a" + f"{dot}a" * MAX_NAME_PARTS)
    assert not has_endless_name(("import a" + f"{dot}a" * 30 + "\n") * MAX_NAME_PARTS)
