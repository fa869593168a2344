"""Bytes to text."""

import codecs
import gzip

import pytest

from backport.errors import UsageError
from backport.textfile import decode

WESTERN = [
    "1",
    "#12\n",
    "123, 124\n",
    "12 café!\n",
    "12 \u2013 \u201cfix\u201d\n",
    "{{ a }} \u2014 {% b %}",
    "§ fix [x] fix € §",
    '# coding: utf-16\nlabel = "à-porter:{release}"\n',
    pytest.param("12;Fix the thing\n" * 400 + "13;Café\n", id="long"),
]
OTHER = ["12 ✓\n", "12 修复崩溃\n", 'label = "🚢 {release}"\n']
UNICODE = ["utf-8", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("text", WESTERN + OTHER)
def test_unicode_without_a_byte_order_mark(text):
    for encoding in UNICODE:
        assert decode(text.encode(encoding), "f") == text, encoding


@pytest.mark.parametrize("text", ["", *WESTERN, *OTHER])
def test_unicode_with_a_byte_order_mark(text):
    for encoding in [*UNICODE, "utf-32-le", "utf-32-be"]:
        assert decode(f"\ufeff{text}".encode(encoding), "f") == text, encoding


@pytest.mark.parametrize("text", ["", "é", *WESTERN])
def test_windows_1252(text):
    assert decode(text.encode("cp1252"), "f") == text
    assert decode(codecs.BOM_UTF8 + text.encode("cp1252"), "f") == text


def test_another_code_page_keeps_its_ascii():
    text = decode("12,修正、\n13,ュ\n".encode("shift_jis"), "f")
    assert [line[:3] for line in text.split("\n")] == ["12,", "13,", ""]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_line_ends_and_the_marks_of_joined_files(encoding):
    assert decode("1\r\n\ufeff2\r3\n\x1a".encode(encoding), "f") == "1\n2\n3\n"


@pytest.mark.parametrize("data", [gzip.compress(b"12\n", mtime=0), b"\x89PNG\r\n\x1a\n\0\0\0\r", b"12\x0013"])
def test_binary_data_is_rejected(data):
    with pytest.raises(UsageError, match="not a text file"):
        decode(data, "f")


@pytest.mark.parametrize("text", ["12\n", "12\n13\n", "#12, #13\n", '[backport]\nlabel="é:{release}"\n'])
def test_a_stray_nul_does_not_make_a_file_utf_16(text):
    for position in range(len(text) + 1):
        damaged = f"{text[:position]}\0{text[position:]}"
        with pytest.raises(UsageError, match="not a text file"):
            decode(damaged.encode("cp1252"), "f")
