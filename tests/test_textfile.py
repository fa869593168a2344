"""Bytes to text, and back."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backport.errors import UsageError
from backport.text.files import TextFile, decode

TEXTS = ["1", "#12\n", "12 café!\n", "{{ a }} \u2014 {% b %}", "12 修复崩溃\n", 'label = "🚢 {release}"\n']


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_is_written_back_as_it_came(encoding, bom):
    for text in TEXTS:
        data = (bom + text).encode(encoding)
        assert decode(data, "f") == text
        assert TextFile.decode(data, "f").encode(f"é{text}") == f"{bom}é{text}".encode(encoding)


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), st.binary())
def test_any_data_is_kept_or_refused(start, rest):
    try:
        file = TextFile.decode(start + rest, "f")
    except UsageError as error:
        assert error.message == "f is not a text file."
    else:
        assert file.encode(file.text) == start + rest


@pytest.mark.parametrize(("title", "encoding"), [("Café", "cp1252"), ("修正、", "shift_jis")])
def test_another_encoding_is_named_or_keeps_its_ascii(title, encoding):
    data = f"12,a\r\n13,{title}\r\n14,b".encode(encoding)
    with pytest.raises(UsageError, match="f, line 2: a character is not in UTF-8"):
        decode(data, "f")
    assert [line[:3] for line in decode(data, "f", strict=False).split("\n")] == ["12,", "13,", "14,"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_line_ends_and_the_marks_of_joined_files(encoding):
    assert decode("1\r\n\ufeff2\r3\n".encode(encoding), "f") == "1\n2\n3\n"


@pytest.mark.parametrize(
    "data", [gzip.compress(b"12\n", mtime=0), b"\x89PNG\r\n\x1a\n\0\0\0\r", b"12\x0013", b"\xff\xfe1\x002"]
)
def test_binary_data_is_rejected(data):
    with pytest.raises(UsageError, match="not a text file"):
        decode(data, "f", strict=False)
