import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types

from trainlint.lsp.documents import positions
from trainlint.lsp.documents.document import Document
from trainlint.text import LineIndex

PIECES = st.lists(st.sampled_from(["a", "数", "😀", "\n", "\r", "\r\n", "\f", "\u2028", "\x85"]), max_size=30)


def position(before):
    """As the specification words it."""
    lines = re.split(r"\r\n|\r|\n", before)
    return types.Position(len(lines) - 1, sum(2 if ord(c) > 0xFFFF else 1 for c in lines[-1]))


@given(PIECES, PIECES, st.sampled_from(["", "\ufeff"]), st.integers(1, 8))
def test_offsets_and_positions_agree_with_the_specification(before, after, mark, block):
    before, after = "".join(before), "x" + "".join(after)
    span = LineIndex(before + after).span(len(before), len(before) + 1)
    text = mark + before + after
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(positions, "BLOCK", block)
        cut = len(text) // 2
        grown = positions.Ranges(text[:cut] + "\n\rz").edited(cut, cut + 3, text[cut:])
        for ranges in positions.Ranges(text), grown:
            assert ranges.of(span) == types.Range(position(mark + before), position(mark + before + "x"))
            assert ranges.offset_at(position(mark + before)) == len(mark + before)


@pytest.mark.parametrize(("line", "character", "offset"), [(0, 99, 2), (1, 99, 5), (9, 0, 5), (0, 2, 1)])
def test_a_position_that_does_not_exist_falls_back(line, character, offset):
    assert positions.Ranges("a😀\r\nb").offset_at(types.Position(line, character)) == offset


def test_half_a_surrogate_pair_is_replaced():
    assert Document.opened(types.TextDocumentItem("file:///a.py", "python", 1, "a\ud83db")).text == "a\ufffdb"
