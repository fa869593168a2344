"""Writes a title, a date or a link for a new release like those of earlier ones."""

import datetime
import re
from collections.abc import Sequence

from backport.changelog.headings import VERSION

# Not `calendar.month_name`, which depends on the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY = re.compile(rf"\b(?:{'|'.join([*_WEEKDAYS, *(name[:3] for name in _WEEKDAYS)])})\b")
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
# A word, with the bracket or dash before it and everything after it, up to any closing hashes.
_REMARK = re.compile(r"[\s,:\u2013\u2014-]*[\[(\"'“*_]*[^\W\d_].*?(?=(?: #+)?$)")


def title_like(titles: Sequence[str], version: str, day: datetime.date) -> str:
    """The title for a version. `titles` are those of other releases, nearest first."""
    dated = [title for title in titles if find_date(_split(title)[2]) or find_date(_split(title)[0])]
    if not titles or not version[0].isdigit():
        return version
    models = dated or titles
    before, old_version, after = _split(models[0])
    if old_version[0] in "vV":
        before += old_version[0]
    link = _LINK.match(after)
    target = ""
    if link:
        target = _moved_link(link[0], old_version.lstrip("vV"), version)
        after = after[link.end() :]
    after = _without_remark(after, models[1:])
    examples = [_split(title)[2] for title in titles]
    return with_date(before, day, examples) + version + target + with_date(after, day, examples)


def with_link_target(text: str, model_title: str, version: str) -> str:
    """A changelog with the target for the title `[version]`, if it has one for the title before."""
    label = re.match(r"\[(v?)(\d[^\]]*)\]", model_title)
    if not label or f"[{label[1]}{version}]:" in text:
        return text
    target = re.search(rf"(?<=[\r\n]){re.escape(label[0])}: +(\S+)", text)
    if not target or label[2] not in target[1]:
        return text
    newline = "\r\n" if text.endswith("\r\n", 0, target.start()) else text[target.start() - 1]
    line = f"[{label[1]}{version}]: {_moved_link(target[1], label[2], version)}{newline}"
    text = text[: target.start()] + line + text[target.start() :]
    since_model = rf"(?<=[\r\n])(\[unreleased[^\]]*\]: \S*?){re.escape(label[2])}(?=\.\.\.)"
    return re.sub(since_model, lambda match: match[1] + version, text, flags=re.I)


def _split(title: str) -> tuple[str, str, str]:
    """The text before the version, the version, and the text after it."""
    match = VERSION.search(title)
    return (title[: match.start()], match[0], title[match.end() :]) if match else (title, "", "")


def _moved_link(link: str, old: str, new: str) -> str:
    """A link to the tag `old`, or to the changes up to it, moved on by one release."""
    head, dots, tail = link.rpartition("...")
    before, slash, earlier_tag = head.rpartition("/")
    return (
        before
        + slash
        + VERSION.sub(lambda match: "v" * (match[0][0] == "v") + old, earlier_tag)
        + dots
        + tail.replace(old, new)
    )


def _without_remark(after: str, other_titles: Sequence[str]) -> str:
    """Drop words that belong to that one release, such as its code name or `[YANKED]`."""
    date = find_date(after)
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


def find_date(text: str) -> re.Match[str] | None:
    return next(filter(None, (date.search(text) for date in _DATES)), None)


def _is_day_first(examples: Sequence[str]) -> bool:
    """Whether `03/04/2025` is in April. A number above 12 tells; otherwise only slashes mean month first."""
    dates = [date for date in map(_DATES[1].search, examples) if date]
    for date in dates:
        if max(int(date["first"]), int(date["second"])) > len(_MONTHS):
            return int(date["first"]) > len(_MONTHS)
    return not any("/" in date[0] for date in dates)


def with_date(text: str, day: datetime.date, examples: Sequence[str]) -> str:
    """The text with its date, if it has one, replaced by `day` in the format of the `examples`."""
    date = find_date(text)
    if not date:
        return text
    old = {name: value for name, value in date.groupdict().items() if value}
    numbers = [old[name] for name in ("month", "day", "first", "second") if name in old]
    width = min(map(len, numbers), default=1)
    if "name" in old and not old.get("day", "").startswith("0"):
        width = 1
    month = _MONTHS[day.month - 1]
    first, second = (day.day, day.month) if _is_day_first(examples) else (day.month, day.day)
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
    weekday = _WEEKDAYS[day.weekday()]
    return _WEEKDAY.sub(lambda old: weekday if old[0] in _WEEKDAYS else weekday[:3], text)


def _ordinal(day: int) -> str:
    if day in (11, 12, 13):
        return "th"
    return {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
