"""The command that a pick report suggests."""

from backport.cli.reports.next_command import next_command
from backport.model import Item, Pull
from backport.options import Options
from backport.picking.report import PickReport, ReleaseReport
from backport.picking.request import Request

OPTIONS = Options(all_releases=True, labels=["x"], fork=True)
SAME = "--release 1.24 --label x --fork"


def suggested(*items, published=False, pulls=(), **request):
    release = ReleaseReport("1.24", "rel-1.24", items=list(items), pull_requests=list(pulls))
    return next_command(PickReport([release], OPTIONS, Request(**request), published), release)


def item(status, **fields):
    fields.setdefault("stuck_at", "a" * 40)
    return Item(4, "a" * 40, "Fix", status, pull=Pull(4, "Fix", "MERGED"), **fields)


def test_a_plan_leads_to_the_same_pick():
    line = suggested(item("clean", named=True), mode="each", draft=True)
    assert line == f"backport pick 4 {SAME} --mode each --draft"


def test_a_rebuild_depends_on_the_field_and_not_on_the_reason():
    assert suggested(item("conflict", needs_rebuild=True)) == f"backport pick {SAME} --rebuild"
    assert suggested(item("conflict", reason="--rebuild")) == f"backport resolve 4 {SAME}"


def test_each_command_gets_only_the_options_that_it_takes():
    assert suggested(drops=["4"], signoff=True) == "backport drop 4 --release 1.24 --fork"
    assert suggested(item("clean"), published=True, pulls=[Pull(9, "", "OPEN")]) == "backport ci 9"
    assert suggested(item("present")) == "backport audit --release 1.24 --label x"


def test_strict_is_kept_and_a_pick_that_would_stop_again_is_not_suggested():
    assert suggested(item("clean"), strict=True) == f"backport pick {SAME} --strict"
    assert suggested(item("clean"), item("conflict"), strict=True) == f"backport resolve 4 {SAME}"
