"""Whether a library lacks a name or a keyword, in every release that a script may run on."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import groupby
from typing import NamedTuple, TypeVar

from trainlint.scripts.environment.choice import Environment
from trainlint.scripts.environment.facts import HookCall, Members, Parameters, Release
from trainlint.scripts.environment.records import RecordedRelease, record_of
from trainlint.scripts.environment.spelling import misspelt, mixed_up
from trainlint.scripts.environment.versions import Version
from trainlint.scripts.libraries.distributions import library_of
from trainlint.scripts.libraries.releases import reading, usage
from trainlint.scripts.libraries.releases.changes import BY_NAME, Change
from trainlint.scripts.libraries.releases.huggingface import HEIRS

T = TypeVar("T")

_FEWEST_RELEASES = 5  # that have to agree for a fact to be taken as true of releases that were not recorded


class Absence(NamedTuple):
    """It `is_sure` if the releases show it. Otherwise no release ever had the word, and `meant` is the evidence."""

    library: str
    is_sure: bool
    known: frozenset[str] = frozenset()
    meant: str | None = None
    change: Change | None = None
    removed: Version | None = None
    added: Version | None = None  # by a later release than those that fit


class Releases:
    """The installed release of a library, or else the recorded ones that the pins allow."""

    def __init__(self, environment: Environment, library: str) -> None:
        self.library = library
        self.versions = environment.versions(library)
        self._environment = environment
        source = environment.source
        self.is_installed = source is not None and library != "python" and source.has_package(library)
        # Every call of a program is asked about at every keystroke.
        self.lacks_name, self.lacks_keyword = cache(self._lacks_name), cache(self._lacks_keyword)
        self.trusted_parameters = cache(self._trusted_parameters)
        self.fitting: list[Release] = [source] if source and self.is_installed else list(self._allowed())

    @property
    def recorded(self) -> list[RecordedRelease]:
        return record_of(self.library).releases

    def _lacks_name(self, owner: str, name: str, *, is_exact: bool = True) -> Absence | None:
        """Unless it `is_exact`, the object may be of another class with more members."""
        is_exact = is_exact and not name.startswith("__")
        if re.fullmatch(reading.MADE_ON_DEMAND, f"{owner}.{name}"):
            return None

        def members(release: Release) -> Members | None:
            found = release.members(owner)
            return found and Members(found.names, found.is_complete and is_exact)

        found = self._lacks(name, BY_NAME.get((f"{owner}.{name}", "")), lambda one: one.has(owner, name), members)
        if found is None or found.is_sure or found.meant:
            return found
        if re.fullmatch(reading.LISTS_ITS_FUNCTIONS, owner) and self._is_covered:
            return found if any(self.parameters(self.elsewhere(name) or "")) else None
        package, _, last = owner.rpartition(".")
        return (
            found if package and (last + name).islower() and self.has(f"{package}.{name}", last) else None
        )  # two parts are swapped

    def _lacks_keyword(self, name: str, keyword: str) -> Absence | None:
        """One that is neither sure nor has a `meant` is only a suspicion."""
        further = matching(usage.KEYWORDS, name)
        words = frozenset(further.words.split() if further else ())
        bases = {one.base for one in self.parameters(name) if one and one.base}

        def has(release: Release) -> bool | None:
            parameters = release.parameters(name)
            return parameters and keyword in parameters.keywords

        def members(release: Release) -> Members | None:
            found = release.parameters(name)
            if found is None or (found.takes_any_keyword and not further):
                return None
            return Members(found.keywords | (words if found.takes_any_keyword else set()), not found.takes_any_keyword)

        change = BY_NAME.get((name, keyword)) or BY_NAME.get((matching(HEIRS, name) or "", keyword))
        if keyword in words and not change and any(self._takes_any_keyword(one, name) for one in self.recorded):
            return None  # an old release's stub file may list too few
        found = self._lacks(keyword, change, has, members, name)
        if found is None and further and further.stands_alone and not any(self.parameters(name)):
            meant = keyword not in words and (misspelt(keyword, words) or mixed_up(keyword, words))
            return Absence(self.library, False, words, meant) if meant else None
        for base in bases if found else ():
            inherited = releases_of(self._environment, base).lacks_keyword(base, keyword)
            return found if inherited and found and (found.removed or found.meant) else inherited
        return found

    @staticmethod
    def _takes_any_keyword(release: Release, name: str) -> bool:
        return bool((found := release.parameters(name)) and found.takes_any_keyword)

    def has(self, owner: str, name: str) -> bool:
        return bool(self.fitting) and bool(self.fitting[-1].has(owner, name))

    def parameters(self, name: str) -> list[Parameters | None]:
        return [release.parameters(name) for release in self.fitting]

    def _trusted_parameters(self, name: str) -> list[Parameters]:
        """None at all, unless what they have in common holds for every release that may run."""
        found = [one for one in self.parameters(name) if one]
        if not self._has_floor:  # the releases before the first with this function cannot be the one that runs
            first = next((at for at, one in enumerate(self.recorded) if one.parameters(name)), len(self.recorded))
            every = [release.parameters(name) for release in self.recorded[first:]]
            return _distinct(filter(None, every)) if found and len(every) >= _FEWEST_RELEASES and all(every) else []
        return _distinct(found) if len(found) == len(self.fitting) else []

    def hook_calls(self, cls: str, method: str) -> tuple[str, list[frozenset[HookCall]]]:
        """The library that makes them, and those of each of its releases."""
        if not self.is_installed and (base := matching(HEIRS, cls)):
            return releases_of(self._environment, base).hook_calls(base, method)
        return self.library, [release.hook_calls(cls, method) for release in self.fitting] if self._has_floor else []

    def elsewhere(self, name: str) -> str | None:
        """The dotted name under which another module of the library has a name."""
        modules = (one for one in record_of(self.library).owners_of(name) if one.rpartition(".")[2].islower())
        return next((f"{one}.{name}" for one in sorted(modules, key=len) if self.has(one, name)), None)

    def _lacks(
        self,
        word: str,
        change: Change | None,
        has: Callable[[Release], bool | None],
        members: Callable[[Release], Members | None],
        name: str = "",
    ) -> Absence | None:
        is_own = change is not None and change.library == self.library and name in ("", change.name)
        if change and is_own and change.removed and self.versions.at_least(change.removed):
            is_back = self.is_installed and not change.is_hidden and has(self.fitting[0])
            return None if is_back else Absence(self.library, True, change=change, removed=change.removed)
        if any(map(has, self.fitting)) or all(has(one) is None for one in self.fitting):
            return None
        every = list(map(members, self.fitting))
        known = frozenset[str]().union(*(one.names for one in every if one))
        is_closed = all(
            one and one.is_complete and has(by) is False for one, by in zip(every, self.fitting, strict=True)
        )
        seen = [release.version[:2] for release in self.recorded if has(release)]
        meant = None if seen else misspelt(word, known) or (mixed_up(word, known) if is_closed or name else None)
        if meant and not is_closed and meant[0].isupper() != word[0].isupper():
            meant = None  # compiled code may have a class beside a function of the same name
        if is_closed and (self._is_covered or (seen and self._has_floor)):
            added = seen[0] if seen and self.versions.below(seen[0]) else None
            return Absence(self.library, True, frozenset() if seen else known, meant, change, added=added)
        return None if seen or change or word in known or not known else Absence(self.library, False, known, meant)

    def _allowed(self) -> Iterable[RecordedRelease]:
        """With the nearest on each side, where a version may lie between two that were recorded."""
        recorded = self.recorded
        first = max((at for at, one in enumerate(recorded) if self.versions.at_least(one.version)), default=0)
        last = next((at for at, one in enumerate(recorded) if self._ends_with(one)), len(recorded))
        return recorded[first : last + 1]

    def _ends_with(self, release: RecordedRelease) -> bool:
        return self.versions.below((release.version[0], release.version[1] + 1))

    @property
    def _has_floor(self) -> bool:
        return self.is_installed or any(self.versions.at_least(one.version[:2]) for one in self.recorded[:1])

    @property
    def _is_covered(self) -> bool:
        return self.is_installed or (self._has_floor and self._ends_with(self.recorded[-1]))


def _distinct(every: Iterable[Parameters]) -> list[Parameters]:
    return [one for one, _ in groupby(every)]


def releases_of(environment: Environment, name: str) -> Releases:
    """Of the library that a dotted name belongs to."""
    library = library_of(name)
    if library not in environment.releases:
        environment.releases[library] = Releases(environment, library)
    found = environment.releases[library]
    assert isinstance(found, Releases)
    return found


def class_members(environment: Environment, cls: str) -> frozenset[str] | None:
    """All attributes that the objects of a library's class may have, with its fields. None unless that is certain."""
    releases = releases_of(environment, cls)
    every = [release.members(cls) for release in releases.fitting] if releases._is_covered else []
    is_certain = bool(every) and all(one and one.is_complete for one in every)
    return frozenset[str]().union(*(one.names for one in every if one)) if is_certain else None


def is_unheard_of(environment: Environment, cls: str, name: str) -> bool:
    """Whether a library's class is known, and shows no such attribute in any release. It may still set one unseen."""
    releases = releases_of(environment, cls)
    answers = {release.has(cls, name) for release in (*releases.fitting, *releases.recorded)}
    return False in answers and True not in answers


def matching(table: Mapping[str, T], name: str) -> T | None:
    """The entry of the first pattern that fits a dotted name."""
    return next((entry for pattern, entry in table.items() if re.fullmatch(pattern, name)), None)
