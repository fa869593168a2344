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
    "# picks\n- #12 Fix the 3 bugs\n* [x] PR 34: See #99\n",
    "1. Fix the parser (#12)\n2. Answer #7 (#34)",
    "PR\n12\n34",
    "```csv\nPR,Title\n12,a\n34,b\n```",
    'Release 1.24,,\nTitle,PR Number,Year\n"Fix, twice",12,2024\n,,\nOther,34.0,2025\n',
    "sep=;\n#;Pull request;Title\n1;12;a\n2;34;b",
    "title\tpr\nFix 99\t12\nOther\t34",
    "Picks:\n\n| Commit ID | PR Number | Commit Title |\n|---|---|---|\n"
    "| 0a1b2c3d4e | #12 | a \\| 7 |\n| 1a1b2c3d4e | #34 | b |\n\nThanks!",
    "12,Fix the parser,2024\n34,Other,2025",
    "#12 and #34",
    "#12 #34 Fix",
    "#12 gh-7: Fix it\ngh-8: Fix that (#34)",
    "[#12](#12)\n`34`",
    "ID,Title\n12,a\n34,b",
    "# | PR\n--|--\n1 | 12\n2 | 34",
    "Title,PR,Commit\na,12,0a1b2c3\nb,-,34",
    "- 12 & 34",
    "#12, #34: both fix the parser",
    "#12 and #34 are needed",
    "12 34 # not #56, which is broken",
    "# skip #56, it is broken\n12\n34",
    '#12 Revert "Fix it (#7)"\n#34 Fix #7 and #8',
    "#12 Support 64 bits\n#34 fix: follow-up to #7",
    "12 Fix a regression from #7\n34 Fix it (#34)",
    "Picks for rel-1.24, 2024-03-05\n12\nAlso for v1.24.1:\n34",
    'PR,Title\n"#12, #34",Both',
    'PR,Title\n12,"Two\nlines"\n34,b',
    'PR\tTitle\n12\t"Quoted" word\n34\tb',
    "#,Title,Link\n1,a,#12\n2,b,#34",
    "id,number,title\n901,12,a\n902,34,b",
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


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("1\t#3\tFix", 1),
        ("7 #1201", 1),
        ("1 1201 Fix", 1),
        ("1,1201\n2,1202", 1),
        ("1 1201\n2 1202", 1),
        ("1,Fix,1201\n2,Other,1202", 1),
        ("1 0a1b2c3d Fix\n2 1a1b2c3d Other", 1),
        ("4 Fix the parser (#1201)", 1),
        ("| 4 | Fix | #1201 |", 1),
        ("#,Change\n4,#1201", 2),
        ("#,Change\n1,1201\n2,1202", 2),
        ("#,PR\n1,1201\n2,", 3),
        ("#,PR,Commit\n1,12O1,0a1b2c3d", 2),
        ("12\n1 - 3", 2),
        ("1-3\n12", 1),
        ("#1 to #3", 1),
        ("Take #1 - 3", 1),
        ("#12 Fix a, #13 Fix b", 1),
        ("#12 und #13", 1),
        ("#12 as well as #13", 1),
        ("#12 fix #13/#14", 1),
        ("#12 64 bit support", 1),
        ("#12 Fix the parser, also #13", 1),
        ("Round 2\n#13", 1),
        ("#12 the parser and 13", 1),
        ("Fix a (#12), fix b (#13)", 1),
        ("Take #12 and #13\n#14", 1),
        ("Take #12 and 13", 1),
        ("Take 12\n13", 1),
        ("l2\n13", 1),
        ("12\n#l3", 2),
        ("13\nNaN", 2),
        ("12\n#DIV/0!", 2),
        ("4, #1201, Fix", 1),
        ("#12 the parser, also 0a1b2c3d", 1),
        ("1234.0\n13", 1),
        ("1234.Fix it\n13", 1),
        ("Title,PR\nFix,12\nTotal,1", 3),
        ("1,234\n13", 1),
        ("- Fix the parser\n- #13", 1),
        ("3 fixes for the release\n#12\n#13", 1),
        ("#12\n3 more:\n#13", 2),
        ("Needed for #99:\n#13", 1),
        ("# 12, # 13\n14", 1),
        ("#11\nPR,Title\n12,a", 2),
        ("Also #11\nPR,Title\n12,a", 1),
        ("Number,Change\n1,1201\n2,1202", 2),
        ("Title,Year,PR\nFix a, b,2024,12", 2),
        ('PR,Title\n"1,234",a', 2),
        ("| PR | Title |\n|---|---|\n| #12 | a |\n\nAlso #13", 5),
        ('PR,Title\n12,"Fix\n13,b\n14,c', 2),
    ],
)
def test_an_unclear_line_is_refused(text, line):
    with pytest.raises(UsageError, match=f"list, line {line}:"):
        read_list(text, "list")


@pytest.mark.parametrize("separator", [" ", ", ", ",", " and "])
def test_a_long_line_is_read_to_its_end(separator):
    numbers = [str(number) for number in range(1, 5000)]
    assert read_list(separator.join(numbers), "list") == numbers


def test_small_numbers_are_pull_requests_where_nothing_else_is():
    assert read_list("1 Fix\n2 Other", "list") == ["1", "2"]
    assert read_list("number,title\n1,Fix\n2,Other", "list") == ["1", "2"]
    assert read_list("0a1b2c3 Fix (#12)\n1a1b2c3 Other (#34)", "list") == ["0a1b2c3", "1a1b2c3"]


def test_a_commit_with_its_repository(world):
    first, second = (world.land(f"Fix {name}", {name: "1"}, labels=[]) for name in "ab")
    refs = [f"acme/widget@{pull.merge_commit[:7]}" for pull in (first, second)]
    assert world.plan("--from-file", "-", refs[1], stdin=refs[0]) == {1: "clean", 2: "clean"}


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
