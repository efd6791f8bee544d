import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainlint.workspace.decoding import decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("x = '数据'\r\n", "utf-8"),
        ("x = '数据'\r\n", "utf-8-sig"),
        ("x = '数据'\r\n", "utf-16"),
        ("x = '数据'\r\n", "utf-32"),
        ("# 加载数据\n", "gbk"),
        ("print('\x1b[31m')  # 数据\n", "gbk"),
        ("# coding: utf-8\n# 加载数据\n", "gbk"),
        ("#!/usr/bin/python\r\n# -*- coding: latin-1 -*-\r\nx = 'éa'", "latin-1"),
        ("# 作者 coding=big5\nx = '數據'", "big5"),
        ("# coding: cp1251\nx = 'да'", "cp1251"),
        ("x = 1\n# coding: latin-1\nx = 'é'", "utf-8"),
        ("\n\n# coding: latin-1\nx = 'é'", "utf-8"),
        ("# coding: no-such\nx = 'é'", "utf-8"),
        ("# coding: hex\nx = 'é'", "utf-8"),
        ("# coding: utf-16\nx = 'é'", "utf-8"),
    ],
)
def test_text_and_the_way_back(text, encoding):
    source = decode(text.encode(encoding))
    assert (source.text, source.exact) == (text, True)
    assert source.encode(text) == text.encode(encoding)


def test_a_big_endian_file_keeps_its_byte_order():
    source = decode(codecs.BOM_UTF16_BE + "x = 1".encode("utf-16-be"))
    assert source.encode(source.text + "0") == codecs.BOM_UTF16_BE + "x = 10".encode("utf-16-be")


def test_a_stray_byte_is_replaced_and_the_other_text_is_kept():
    source = decode("# 加载数据".encode() + b"\xb0 a\n")
    assert (source.text, source.exact) == ("# 加载数据\ufffd a\n", False)


@given(st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_BE, b"# coding: gbk\n"]), st.binary())
def test_exact_means_that_no_byte_is_lost(start, rest):
    source = decode(start + rest)
    assert source.exact == (source.mark + source.text.encode(source.encoding, "replace") == start + rest)
    assert source.text.encode("utf-8").decode("utf-8") == source.text
