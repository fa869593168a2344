"""--from-file, with lists as people save them."""

import pytest

from backport.errors import UsageError
from backport.picking.list_file import read_list

SAME = [
    "12\n34\n",
    "#12\n\n\n#34",
    "12, 34",
    "12;34;\n",
    "Picks for 1.24\n\n12\n34",
    "# picks\n- #12 Fix the 3 bugs\n* [x] PR 34: see #99\n",
    "1. Fix the parser (#12)\n2. Answer #7 (#34)",
    "PR\n12\n34",
    "```csv\nPR,Title\n12,a\n34,b\n```",
    'Release 1.24,,\nTitle,PR Number,Year\n"Fix, twice",12,2024\n,,\nOther,34.0,2025\n',
    "sep=;\n#;Pull request;Title\n1;12;a\n2;34;b",
    "title\tpr\nFix 99\t12\nOther\t34",
    "Picks:\n\n| Commit ID | PR Number | Commit Title |\n|---|---|---|\n"
    "| 0a1b2c3d4e | #12 | a \\| 7 |\n| 1a1b2c3d4e | #34 | b |\n\nThanks!",
    "12,Fix the parser,2024\n34,Other,2025",
]


@pytest.mark.parametrize("text", SAME)
def test_spellings(text):
    assert [ref.lstrip("#") for ref in read_list(text, "list")] == ["12", "34"]


@pytest.mark.parametrize(
    ("text", "said"), [("12\nl3\n14", "line 2"), ("pr,title\n12,a\nsoon,b", "line 3"), ("\n\n", "names no")]
)
def test_a_line_is_never_passed_over_in_silence(text, said):
    with pytest.raises(UsageError, match=said):
        read_list(text, "list")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(world, encoding):
    fix = world.land("Fix", {"a": "1"}, labels=[])
    (world.root / "list.csv").write_bytes(f"PR;Title\r\n{fix.number};Café\r\n".encode(encoding))
    assert world.plan("--from-file", world.root / "list.csv") == {fix.number: "clean"}


def test_standard_input_and_bad_files(world):
    fix = world.land("Fix", {"a": "1"}, labels=[])
    assert world.plan("--from-file", "-", stdin=f"#{fix.number}\n") == {fix.number: "clean"}
    (world.root / "big").write_text("1\n" * 600_000)
    (world.root / "many").write_text("".join(f"{n}\n" for n in range(1, 10_002)))
    (world.root / "sheet.xlsx").write_bytes(b"PK\x03\x04\0\0")
    for name, said in (
        ("big", "1 MiB"),
        ("many", "10,000"),
        ("sheet.xlsx", "not a text file"),
        ("none", "Cannot read"),
    ):
        assert said in world.run("plan", "--release", "1.24", "--from-file", world.root / name, code=2).err
