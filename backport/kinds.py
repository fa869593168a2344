"""What kind of file a path is, and what kind of change a title is.

A role needs more than one word of the path. A name such as `history` makes a changelog only with the suffix
of a document, and a folder such as `testing` holds tests only at the top of the repository. What shows
no other role is code, which is the safe guess: a change to code is never passed over.

For a change, what a person chose counts first: a label, then a prefix such as `fix:`. Then its words do.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache


class Role(Enum):
    """What a file is for."""

    VENDOR = auto()  # a copy of a dependency's file
    LOCK = auto()  # only a package manager writes it
    TEST = auto()
    NOTE = auto()  # a changelog, or a fragment of one
    CI = auto()
    DOCS = auto()
    MANIFEST = auto()  # people list the dependencies in it
    CODE = auto()


_DOCUMENT = r"\.(?:md|markdown|rst|txt|adoc|rdoc)"
_CHANGELOG_NAME = r"(?:change[-_]?log|changes|news|history|release[-_]?notes|relnotes|releases)"
_CHANGELOG = rf"""
      (?i: {_CHANGELOG_NAME} (?:[-_.]v?\d[\w.]*)? ) {_DOCUMENT}
    | (?i: [\w.-]*[-_.]changelog | changelog[-_.][\w.-]* ) {_DOCUMENT}
    | (?: (?i:changelog) | CHANGES | Changes | NEWS | HISTORY | RELEASE[-_]?NOTES ) (?:[-_.]v?\d[\d.x]*)?
"""
_NOTE_FOLDER = r"(?i:\.?changelogs?(?:[._-]\w+)?|\.changes(?:et)?|newsfragments|release[-_]?notes|relnotes)"
_POSSIBLE_NOTE_FOLDER = r"(?i:(?:\w+[-_])?changes|news(?:\.d)?|unreleased)"
_TYPED_FRAGMENT = (
    r"\d+|(?:\d+|\+[^/.]+)\.(?:add|break|bug|chang|deprecat|doc|feat|fix|misc|remov|secur|trivial)\w*"
)

# The first pattern that matches gives the role.
_PATTERNS = {
    Role.VENDOR: r"^ (?:[^/]+/)? vendor/ | (?:^|/) node_modules/",
    Role.LOCK: r"""
          (?: \.lock(?:b|file)? | [-.]lock\.(?:json|ya?ml) ) $
        | (?:^|/) (?: go\.sum | npm-shrinkwrap\.json ) $
    """,
    Role.TEST: r"""
          (?:^|/) (?:[Tt]ests|test[-_]?data|__tests__) /
        | ^ (?:[Tt]est|testing|spec|e2e) / | /test/ [^/]+ /
        | (?:^|/) test_[^/]* $
        | (?: [_.](?:unit)?tests? | \.spec | [a-z0-9](?:Tests?|IT) ) \.\w+ $ | _spec\.(?:rb|lua) $
    """,
    Role.NOTE: rf"""
          (?:^|/) (?:{_CHANGELOG}) $
        | (?:^|/) {_NOTE_FOLDER} / (?:.*/)? [^/.]+ $
        | (?:^|/(?=\.)) {_NOTE_FOLDER} / (?:.*/)? [^/]+\.(?:ya?ml|toml) $
        | (?:^|/) (?:{_NOTE_FOLDER}|{_POSSIBLE_NOTE_FOLDER}) / (?:.*/)?
          (?: [^/]+{_DOCUMENT} | {_TYPED_FRAGMENT} ) $
    """,
    Role.CI: r"""
          ^ (?: \.github | \.circleci | \.buildkite | \.?ci | \.(?:azure-)?pipelines ) /
        | ^ (?: \.[^/]+\.ya?ml | azure-pipelines[^/]* | Jenkinsfile ) $
    """,
    Role.MANIFEST: r"""
        (?:^|/) (?:
              go\.mod | Cargo\.toml | package\.json | composer\.json | Gemfile | [^/]*\.gemspec
            | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in) | requirements/[^/]+\.(?:txt|in)
            | pyproject\.toml | Pipfile | pom\.xml | [^/]*\.gradle(?:\.kts)? | [^/]*\.csproj
        ) $
    """,
    Role.DOCS: r"\.(?:md|markdown|rst|adoc|rdoc) $ | ^ (?:[Dd]ocs?|[Dd]ocumentation|guides|man) /",
}
_COMPILED = {role: re.compile(pattern, re.X) for role, pattern in _PATTERNS.items()}


@cache
def role(path: str) -> Role:
    """What the file at a path is for."""
    return next((role for role, pattern in _COMPILED.items() if pattern.search(path)), Role.CODE)


def is_product(path: str) -> bool:
    """Whether a file is part of what users get. Other files only accompany a change."""
    return role(path) in (Role.CODE, Role.MANIFEST)


def is_dependency_file(path: str) -> bool:
    """Whether a file lists or copies dependencies, so that its lines change as a routine."""
    return role(path) in (Role.MANIFEST, Role.LOCK, Role.VENDOR)


def is_changelog(path: str) -> bool:
    """Whether a file is a whole changelog, and not a fragment of one."""
    return role(path) is Role.NOTE and role(path.rpartition("/")[2]) is Role.NOTE


def is_comment(line: bytes) -> bool:
    """Whether a line is only a comment. A directive, such as `//go:build` or `# define`, is not."""
    directive = rb"(?:define|include|if|ifn?def|elif|else|endif|undef|pragma)\b"
    return bool(re.match(rb"\s*(?://+\s|/\*|\*\s|#\s(?!\s*%b))" % directive, line))


class Kind(Enum):
    """What a change is for. Each value has the labels, prefixes and headings that mean it."""

    SECURITY = "security, sec, security fix, security update, vulnerability, cve"
    BREAKING = "breaking, breaking change"
    FEATURE = "feat, feature, new feature, enh, enhancement, added, new, improvement"
    FIX = "fix, fixed, bug, bugfix, bug fix, hotfix, regression, defect, crash"
    PERFORMANCE = "perf, performance, performance improvement"
    DOCS = "doc, documentation, improved documentation"
    CHORE = (
        "maintenance, maint, mnt, build, bld, chore, ci, deps, dependencies, refactor, style, sty, "
        "test, tst, testing, rel, bench, cleanup"
    )
    UNKNOWN = "other, other change, change, changed, misc, miscellaneous"


MIN_DISTINCTIVE_TITLE = 16  # characters; a shorter one, such as `Fix the build`, is the same by chance
MAX_TITLE_LENGTH = 300  # the rest is not read, so that no pattern is slow; GitHub allows 256 characters
_LONG_LIVED_BRANCH = r"(?:\b(?:main|master|trunk|develop|stable)\b|\d[._-][\dx])"
_BRANCH_MERGE_TITLE = re.compile(
    rf"(?:\[[^\]]*\] |\w+: )?(?:merge|sync)\b(?! pull request| #| commit from fork)"
    rf"(?:(?! into ).)*{_LONG_LIVED_BRANCH}",
    re.I,
)
_KIND_BY_WORD = {word: each for each in Kind for word in each.value.split(", ")}
_LABEL_GROUP = re.compile(r"^(?:kind|type|t|c)[/: -]+", re.I)  # the `kind/` of `kind/bug`
# One prefix of a title: `[BUGFIX] `, `BUG: `, `fix(parser)!: `, `cri,nri: ` or `ABC-123. `.
_PREFIX = re.compile(
    r"\[(?P<tag>[^\]]{0,40})\]:? *|[A-Z]{2,20}-\d{1,9}[.:]? +"
    r"|(?P<word>[\w./*+-]{1,40}(?:(?:, ?| )[\w./*+-]{1,40}){0,2}?)(?:\([^)]{0,80}\))?!?:(?![:/]) *"
)

# These match text in lower case. Most runs use few of them, so `re` compiles each on first use.
_SECURITY = (
    r"\bcves?\b|\bghsa-\w{4}-|\[security\]|^(?:security|sec):|\bvulnerabilit(?:y|ies)\b"
    r"|\bsecurity (?:fix|issue|bug|update|advisory)|^merge commit from fork"
)
_REPAIR = (
    r"^(?:avoid|prevent|correct|repair|restore|guard|unbreak|resolve|do ?n.t|do not|never)\b"
    r"|\b(?:(?:hot|bug)?fix(?:e[sd]|ing|up)?|crash(?:es)?|panics?|leaks?|deadlocks?|races?|segfaults?|regressions?)\b"
)
_TROUBLE = (
    r"\b(?:bug\w*|regress\w+|br[eo]a?k(?:e|s|en|age|ing)?|crash\w*|panic\w*|(?:fail|hang|leak)(?:s|ed|ing|ures?)?"
    r"|deadlock\w*|rac[ey]|typos?|mistake\w*|wrong\w*|incorrect\w*|flak\w+|segfault\w*|overflow\w*"
    r"|corner case|off-by-one|problems?|no longer works?|(?:does ?n.t|does not|stopped) work\w*)\b"
)
_WEAK_REPAIR = r"\b(?:correct|repair|restore|avoid|prevent|issues?|missing)\b"
_ADDITION = (
    r"^(?:add(?:s|ed|ing)?|implement\w*|introduc\w+|support\w*|enabl\w+|allow\w*|expos\w+|new)\b"
    r"(?!.*\b(?:missing|tests?|testing|docs?|documentation|comments?|ci|check|guard)\b)"
)
_VERSION = r"v?\d+\.\d+"
# The first pattern that matches a title's sentence gives its kind.
_WORDINGS = (
    (Kind.CHORE, r"^(?:add|skip|disable|update|run|rewrite)\w* (?:\S+ ){0,3}test(?:s|case)?\b"),
    (Kind.DOCS, r"^(?:document\b|(?:add|update|fix|improve)\w* (?:the )?(?:doc|readme|typo)s?\b)"),
    (Kind.FIX, _REPAIR),
    (Kind.CHORE, r"^(?:bump|upgrade|prepare|release|version|tag)\b"),
    (Kind.CHORE, r"\b(?:change ?log|release[ -]?notes?|mailmap)\b"),
    (Kind.CHORE, rf"\b(?:bump|update|upgrade|downgrade|pin|set)\b.*(?:{_VERSION}|\bversion|\bdependenc)"),
    (Kind.CHORE, rf"\bauto-?update\b|\blint(?:er|ers|ing)?\b|\bback to dev|^\W*{_VERSION}\S*$"),
    (Kind.FEATURE, _ADDITION),
    (Kind.FIX, _TROUBLE),
    (Kind.PERFORMANCE, r"\b(?:optimi[sz]e|speed ?up)\b"),
    (Kind.CHORE, r"\b(?:nits?|refactor\w*|simplif\w+|unify|clean ?ups?|tidy|rename)\b"),
    (Kind.CHORE, r"\b(?:remove|drop|delete|rid of)\b.*\b(?:unused|dead|obsolete|redundant|unnecessary)\b"),
    (Kind.CHORE, r"^(?:remove|drop|delete)\b.*\bdeprecated\b"),
)


def kind(title: str, labels: Iterable[str] = ()) -> Kind:
    """What a change is for."""
    return chosen_kind(title, labels) or _by_wording(_split_prefixes(title)[1])


def chosen_kind(title: str, labels: Iterable[str] = ()) -> Kind | None:
    """The kind that a label or a prefix gives. Any sign of a security fix wins."""
    by_label = [kind_named(_LABEL_GROUP.sub("", label)) for label in labels]
    chosen: list[Kind | None] = [each for each in by_label if each is not Kind.UNKNOWN]
    chosen += map(kind_named, _split_prefixes(title)[0])
    if Kind.SECURITY in chosen or is_about_security(title):
        return Kind.SECURITY
    return next(filter(None, chosen), None)


def merges_a_branch(title: str) -> bool:
    """Whether a title is like `Merge rel-1.24 into main`, and names a long-lived branch."""
    return bool(_BRANCH_MERGE_TITLE.match(title))


def is_release_only(title: str, message: str) -> bool:
    """Whether its author says that a change is for one branch, as with `[release only]` or `(1.24 only)`."""
    branch = r"(?:release|branch|stable|[\w/-]*\d\.[\dx][\w.]*)(?: branch)?[ -]only"
    in_title = re.search(rf"[\[(]{branch}[\])]|^{branch}:", title[:MAX_TITLE_LENGTH], re.I)
    return bool(in_title or re.search(r"(?im)^release[ -]only(?:: *(?!no\b|false\b)\S.*|\.?\s*)$", message))


def kind_named(name: str) -> Kind | None:
    """The kind that a label, prefix or heading means, such as a fix for `BUG FIXES:`."""
    if re.search(_VERSION, name):  # such as `rel-1.24`
        return None
    words = " ".join(re.findall("[a-z]+", name.lower()))
    forms = words, words.removesuffix("s"), words.removesuffix("es")
    return next((_KIND_BY_WORD[form] for form in forms if form in _KIND_BY_WORD), None)


@cache
def mentions_fix(title: str) -> bool:
    """Whether a title speaks of a repair or a fault at all. The fix of a test does, and is a chore."""
    words, sentence = _split_prefixes(title)
    is_marked = not {Kind.FIX, Kind.SECURITY}.isdisjoint(map(kind_named, words))
    return is_marked or bool(re.search(f"{_REPAIR}|{_WEAK_REPAIR}|{_TROUBLE}", sentence.lower()))


def is_upkeep(title: str) -> bool:
    """Whether a title speaks of a chore, of docs or of speed, and of no fix."""
    return kind(title) in (Kind.CHORE, Kind.DOCS, Kind.PERFORMANCE) and not mentions_fix(title)


def mentions_trouble(text: str) -> bool:
    """Whether a text speaks of something that goes wrong."""
    return bool(re.search(_TROUBLE, text.lower()))


def is_about_security(text: str) -> bool:
    """Whether a text names an advisory, or calls itself a security fix."""
    return bool(re.search(_SECURITY, text.lower()))


@cache
def _by_wording(sentence: str) -> Kind:
    lowered = sentence.lower()
    return next((each for each, pattern in _WORDINGS if re.search(pattern, lowered)), Kind.UNKNOWN)


def _split_prefixes(title: str) -> tuple[list[str], str]:
    """The words in a title's prefixes, and the rest of it."""
    words: list[str] = []
    rest = title[:MAX_TITLE_LENGTH]
    while prefix := _PREFIX.match(rest):
        text = prefix["tag"] or prefix["word"] or ""
        if " " in text and re.match(_REPAIR, text.lower()) and not kind_named(text):  # `Fix it: it hangs`
            break
        words += text.split(",")
        rest = rest[prefix.end() :]
    return words, rest
