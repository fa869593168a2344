"""Writes the title of a new changelog section like those of its neighbours."""

import datetime
import re
from collections.abc import Sequence

from backport.text.headings import VERSION

# Not `calendar.month_name`, which depends on the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH_NAME = rf"(?P<name>{'|'.join(_MONTHS)}|Sept|{'|'.join(month[:3] for month in _MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?"
_DATES = [
    re.compile(rf"\b{date}\b", re.I)
    for date in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
        rf"{_YEAR}[- ]{_MONTH_NAME}[- ]{_DAY}",
        rf"{_MONTH_NAME}\.? {_DAY},? {_YEAR}",
        rf"{_DAY}[- ]{_MONTH_NAME}\.?,?[- ]{_YEAR}",
        rf"{_MONTH_NAME},? {_YEAR}",
    )
]
_LINK = re.compile(r"\]\([^)\s]*\)")
_VERSION_IN_LINK = re.compile(r"\d+(?:\.\d+)+(?:-?(?:alpha|beta|rc)\.?\d+)?")
# A word, with the bracket or dash before it and everything after it, up to any closing hashes.
_REMARK = re.compile(r"[\s,:\u2013\u2014-]*[\[(\"'“*_]*[^\W\d_].*?(?=(?: #+)?$)")


def title_like(titles: Sequence[str], version: str, day: datetime.date) -> str:
    """The title for a version. `titles` are those of other releases, nearest first."""
    dated = [title for title in titles if _find_date(_split(title)[2]) or _find_date(_split(title)[0])]
    if not titles or not version[0].isdigit():
        return version
    models = dated or titles
    before, old_version, after = _split(models[0])
    if old_version[0] in "vV":
        before += old_version[0]
    link = _LINK.match(after)
    target = ""
    if link:
        target = moved_link(link[0], old_version.lstrip("vV"), version)
        after = after[link.end() :]
    after = _without_remark(after, models[1:])
    day_first = _is_day_first(titles)
    return _with_date(before, day, day_first) + version + target + _with_date(after, day, day_first)


def _split(title: str) -> tuple[str, str, str]:
    """The text before the version, the version, and the text after it."""
    match = VERSION.search(title)
    return (title[: match.start()], match[0], title[match.end() :]) if match else (title, "", "")


def moved_link(link: str, old: str, new: str) -> str:
    """A link to the tag `old`, or to the changes up to it, moved on by one release."""
    head, dots, tail = link.rpartition("...")
    before, slash, earlier_tag = head.rpartition("/")
    return before + slash + _VERSION_IN_LINK.sub(old, earlier_tag) + dots + tail.replace(old, new)


def _without_remark(after: str, other_titles: Sequence[str]) -> str:
    """Drop words that belong to that one release, such as its code name or `[YANKED]`."""
    date = _find_date(after)
    head, tail = (after[: date.start()], after[date.start() :]) if date else (after, "")
    if not date:
        return _drop_unless_shared(head, other_titles)
    rest = _drop_unless_shared(tail[len(date[0]) :], other_titles)
    lead = re.search(r"(?:released(?: on)?)?[\W_]*$", head, re.I)
    assert lead
    if _drop_unless_shared(head[: lead.start()], other_titles) != head[: lead.start()]:
        closing = "]" if head.startswith("]") else ""
        head = closing + " " + lead[0].lstrip("\"'”)]*_ ")
    return head + date[0] + rest


def _drop_unless_shared(text: str, other_titles: Sequence[str]) -> str:
    remark = _REMARK.search(text)
    if not remark or (other_titles and remark[0] in other_titles[0]):
        return text
    return text[: remark.start()] + text[remark.end() :]


def _find_date(text: str) -> re.Match[str] | None:
    return next(filter(None, (date.search(text) for date in _DATES)), None)


def _is_day_first(titles: Sequence[str]) -> bool:
    """Whether `03/04/2025` is in April. A number above 12 tells; otherwise only slashes mean month first."""
    dates = [date for date in (_DATES[1].search(_split(title)[2]) for title in titles) if date]
    for date in dates:
        if max(int(date["first"]), int(date["second"])) > len(_MONTHS):
            return int(date["first"]) > len(_MONTHS)
    return not any("/" in date[0] for date in dates)


def _with_date(text: str, day: datetime.date, day_first: bool) -> str:
    """The text with its date, if it has one, replaced by `day` in the same format."""
    date = _find_date(text)
    if not date:
        return text
    old = {name: value for name, value in date.groupdict().items() if value}
    numbers = [old[name] for name in ("month", "day", "first", "second") if name in old]
    width = min(map(len, numbers), default=1)
    if "name" in old and not old.get("day", "").startswith("0"):
        width = 1
    month = _MONTHS[day.month - 1]
    first, second = (day.day, day.month) if day_first else (day.month, day.day)
    new = {
        "year": str(day.year),
        "month": str(day.month).zfill(width),
        "day": str(day.day).zfill(width),
        "first": str(first).zfill(width),
        "second": str(second).zfill(width),
        "name": month if old.get("name", "").title() in _MONTHS else month[:3],
        "ordinal": _ordinal(day.day),
    }
    for name in sorted(old, key=date.start, reverse=True):
        text = text[: date.start(name)] + new[name] + text[date.end(name) :]
    return text


def _ordinal(day: int) -> str:
    if day in (11, 12, 13):
        return "th"
    return {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
