"""Records what the libraries' releases have and take, and proves the table of changes against them.

    python tools/record_releases.py FOLDER [LIBRARY ...]

FOLDER keeps the wheels, about 4 GB in all. Run it when a library has a new release. It needs the network unless
`--offline` is given.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from recorded_apis import CLASSES, CONSTRUCTORS, HOOKED, LISTED, MODULES, TRACES
from wheels import EARLIER, LIBRARIES, Wheel, download, downloaded, numbers

from trainlint.scripts.environment.installed import InstalledRelease
from trainlint.scripts.environment.records import Words, words_for
from trainlint.scripts.libraries.entries import expand
from trainlint.scripts.libraries.releases.changes import CHANGES, Change
from trainlint.scripts.libraries.releases.huggingface import SETTINGS_BASE

RECORDS = Path(__file__).resolve().parent.parent / "server/trainlint/scripts/libraries/releases/records"

# TRL's settings extend a class of transformers, whose version is pinned apart. The field shows which classes do.
INHERITED = "inherited_fields"
STAND_IN = {"transformers/__init__.py": f"@dataclass\nclass TrainingArguments:\n    {INHERITED}: int = 0\n"}


def named(lists: list[str], library: str) -> list[str]:
    return [name for names in lists for name in expand(names) if name.partition(".")[0] == library]


def facts(release: InstalledRelease, library: str) -> Iterator[tuple[str, Words]]:
    callables = named(CONSTRUCTORS, library)
    with_calls = named([*MODULES, *CLASSES], library)
    for owner in dict.fromkeys((*with_calls, *named(LISTED, library))):
        if members := release.members(owner):
            yield f"{owner}.", words_for(members)
            public = (name for name in members.names if not name.startswith("_"))
            callables += [owner, *(f"{owner}.{name}" for name in public if owner in with_calls)]
    for name in dict.fromkeys(callables):
        if parameters := release.parameters(name):
            if INHERITED in parameters.keywords:
                parameters = parameters._replace(keywords=parameters.keywords - {INHERITED}, base=SETTINGS_BASE)
            yield f"{name}(", words_for(parameters)
    for cls in named(HOOKED, library):
        for method in members.names if (members := release.members(cls)) else ():
            if calls := release.hook_calls(cls, method):
                yield f"{cls}.{method}<", words_for(calls)


def shortened(found: dict[str, Words]) -> dict[str, Words]:
    """A subject that has all the words of another refers to it, as a subclass may to its base."""
    by_last_part: defaultdict[str, list[str]] = defaultdict(list)
    short = dict(found)
    for subject in sorted(found, key=lambda one: (len(found[one]), len(one), one)):
        kind = (
            subject.rpartition(".")[2] if subject[-1] != "." and subject.rpartition(".")[2].islower() else subject[-1]
        )
        base = next((one for one in reversed(by_last_part[kind]) if found[one] <= found[subject]), None)
        if base and len(" ".join(found[base])) > 3 * len(base):
            short[subject] = (found[subject] - found[base]) | {f"={base}"}
        if len(found[subject]) > 8 and not (base and found[base] == found[subject]):
            by_last_part[kind].append(subject)
    return short


def record(releases: dict[str, dict[str, Words]]) -> str:
    minors = [".".join(version.split(".")[:2]) for version in releases]
    having: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, found in enumerate(releases.values()):
        for subject, words in shortened(found).items():
            for word in words:
                having[subject][word].append(index)
    lines = [" ".join(releases)]
    for subject in sorted(having):
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for word, indexes in sorted(having[subject].items()):
            runs = ([one for _, one in run] for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0]))
            groups[",".join(f"{minors[run[0]]}-{minors[run[-1]]}" for run in runs)].append(word)
        lines.append(" ".join((subject, *(f"|{spans} {' '.join(words)}" for spans, words in groups.items()))))
    return "\n".join(lines) + "\n"


def is_there(release: InstalledRelease, name: str, keyword: str = "") -> bool | None:
    if keyword:
        parameters = release.parameters(name)
        if parameters is None or (INHERITED in parameters.keywords and keyword not in parameters.keywords):
            return None
        return keyword in parameters.keywords
    parts = name.split(".")
    answers = (release.has(".".join(parts[:index]), parts[index]) for index in range(1, len(parts)))
    return next((answer for answer in answers if not answer), True)


def old_is_there(wheel: Wheel, release: InstalledRelease, change: Change) -> bool | None:
    for subject, files, text in TRACES:
        if re.fullmatch(subject, f"{change.name} {change.keyword}".strip()):
            return wheel.has_text(*(one.replace("NAME", change.name.rpartition(".")[2]) for one in (files, text)))
    return is_there(release, change.name, change.keyword)


def disproof(change: Change, seen: dict[str, tuple[bool | None, bool | None]]) -> str:
    """`seen` says for each release whether it has the old name, and the new one."""
    version = change.removed or change.deprecated or ()
    after = [one for one in seen if numbers(one) >= version]
    before = [one for one in seen if one not in after]
    if change.removed and (kept := [one for one in after if seen[one][0]]):
        return f"it is still in {kept[0]} to {kept[-1]}"
    if change.removed and not (before and after):
        return "there is no wheel on one side"
    if change.removed and not seen[before[-1]][0]:
        return f"it is not in {before[-1]}; last seen in {[one for one in before if seen[one][0]][-1:]}"
    if not change.removed and after and not seen[after[0]][0]:
        return f"it is not in {after[0]}"
    return f"its replacement is not in {after[0]}" if after and seen[after[0]][1] is False else ""


def replacement_is_there(release: InstalledRelease, change: Change, library: str) -> bool | None:
    if change.keyword:
        owner = change.moved_to or change.name
        return (
            is_there(release, owner, change.new.partition("=")[0] or change.keyword)
            if change.new or change.moved_to
            else None
        )
    found = is_there(release, change.new) if change.new.startswith(f"{library}.") else None
    return found or (None if change.is_hidden else found)  # the new name may be hidden too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("libraries", nargs="*", default=list(LIBRARIES))
    parser.add_argument("--offline", action="store_true", help="use only the wheels that the folder has")
    parser.add_argument("--prove", action="store_true", help="only prove the table, and write no record")
    arguments = parser.parse_intermixed_args()
    wrong = 0
    for library in arguments.libraries:
        if not arguments.offline:
            download(library, arguments.folder)
        found: dict[str, dict[str, Words]] = {}
        seen: dict[Change, dict[str, tuple[bool | None, bool | None]]] = {
            change: {} for change in CHANGES if change.library == library
        }
        for version, path in downloaded(library, arguments.folder).items():
            wheel = Wheel(path, {} if SETTINGS_BASE.startswith(f"{library}.") else STAND_IN)
            release = InstalledRelease(wheel)
            if version not in EARLIER.get(library, ()):
                found[version] = {} if arguments.prove else dict(facts(release, library))
            for change, answers in seen.items():
                answers[version] = old_is_there(wheel, release, change), replacement_is_there(release, change, library)
        if not arguments.prove:
            (RECORDS / f"{library}.txt").write_text(record(found), encoding="utf-8")
        for change, answers in seen.items():
            if (change.removed or not change.is_hidden) and (reason := disproof(change, answers)):
                print(f"WRONG {change.name} {change.keyword} {change.removed or change.deprecated}: {reason}")
                wrong += 1
        print(f"{library}: {len(found)} releases, {len(seen)} changes", flush=True)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
