"""Finds the files of a folder that are checked, and their kinds."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from trainlint.checking.kinds import Kind, kind_by_name, kind_of
from trainlint.checking.trainer_states import with_last_states
from trainlint.errors import InputError
from trainlint.messages import Message, Plural, Wording, first_few
from trainlint.settings import Settings
from trainlint.workspace.crawling import MAX_DEPTH, Crawl, Want
from trainlint.workspace.decoding import decode
from trainlint.workspace.files import CHUNK_BYTES, HEAD_BYTES, Workspace
from trainlint.workspace.walking import is_environment, is_installed, project_root

MAX_NAMED = 3  # in a note

# Git nearly always ignores logs and checkpoints, and they are wanted all the same.
_WANTS = {None: Want.NO, Kind.LOG: Want.YES, Kind.CHECKPOINT: Want.YES}


@dataclass(slots=True)
class FolderContents:
    """Each note is the folder and the rest of a sentence that says what was skipped."""

    files: dict[Path, Kind] = field(default_factory=dict)
    problems: list[InputError] = field(default_factory=list)
    notes: list[tuple[Path, Message]] = field(default_factory=list)


def contents_of(
    folder: Path, workspace: Workspace, settings_of: Callable[[Path], Settings | None], tick: Callable[[], None]
) -> FolderContents:
    """Each file once, however many names it has. One for which `settings_of` gives None is left out.

    `tick` is called now and then, and may raise.
    """
    contents = FolderContents()

    @cache
    def settings_in(parent: Path) -> tuple[Settings | None, bool]:
        """A folder's settings, and whether they exclude the folder that the user named."""
        settings = settings_of(parent / "_")
        return settings, settings is not None and settings.excludes(folder, True)

    def excluded(path: Path, is_folder: bool) -> bool:
        settings, is_overruled = settings_in(path.parent)
        if settings is None:
            return not is_folder
        return not is_overruled and _is_excluded(path, is_folder, settings, contents.problems)

    crawl = Crawl(lambda path: _WANTS.get(kind_by_name(path), Want.UNLESS_IGNORED), excluded, tick)
    crawl.run(folder)
    contents.problems += crawl.problems.values()
    installers, binaries = [], []
    for path in _distinct(with_last_states(crawl.files, workspace)):
        tick()
        try:
            kind = kind_of(path, workspace.head(path, HEAD_BYTES) if kind_by_name(path) is Kind.LOG else b"")
            if kind is Kind.LAUNCH and _is_installer(path, workspace):
                installers.append(path)
            else:
                contents.files[path] = kind
        except OSError as error:
            contents.problems.append(InputError.from_os(error, path))
        except InputError:  # a binary `a.out`
            binaries.append(path)
    contents.notes = [(folder, words) for words in _skipped_notes(folder, crawl, installers, binaries)]
    return contents


def is_left_out(path: Path, is_folder: bool, settings: Settings, problems: list[InputError]) -> bool:
    """Whether a path is excluded, belongs to an installed library, or is in a virtual environment of its project."""
    root = project_root(path)
    folders = (folder for folder in path.parents if folder != root and folder.is_relative_to(root))
    if is_installed(path.relative_to(root)) or any(map(is_environment, folders)):
        return True
    return _is_excluded(path, is_folder, settings, problems)


def _is_excluded(path: Path, is_folder: bool, settings: Settings, problems: list[InputError]) -> bool:
    """Once a pattern has run out of time, every file counts as excluded: none is fixed against its owner's wish."""
    is_excluded = settings.excludes(path, is_folder)
    faults = [fault for exclusion in settings.exclude for fault in exclusion.problems()]
    problems += (fault for fault in faults if str(fault) not in map(str, problems))
    return is_excluded or (bool(faults) and not is_folder)


def _distinct(paths: Iterable[Path]) -> Iterable[Path]:
    """Each file once. Its real name is preferred to the name of a link."""
    real_folder = cache(os.path.realpath)
    found: dict[str, Path] = {}
    for is_link, path in sorted((os.path.islink(path), path) for path in paths):
        found.setdefault(os.path.realpath(path) if is_link else os.path.join(real_folder(path.parent), path.name), path)
    return found.values()


def _is_installer(path: Path, workspace: Workspace) -> bool:
    """A shell script with its archive attached, such as Miniconda's. Raises OSError."""
    if workspace.read_text(path) is not None:
        return False
    head = workspace.head(path, CHUNK_BYTES).rstrip(b"\0")  # zeros at the end are lost text, not an archive
    return head.startswith(b"#!") and (b"\0" in head or not decode(head).exact)


def _skipped_notes(folder: Path, crawl: Crawl, installers: list[Path], binaries: list[Path]) -> list[Message]:
    def named(paths: Iterable[Path]) -> Wording:
        return first_few(sorted({path.relative_to(folder).as_posix() for path in paths}), MAX_NAMED)

    real = os.path.realpath(folder)
    links = [link for link in crawl.links if not Path(os.path.realpath(link)).is_relative_to(real)]
    partly = set(crawl.datasets)
    outermost = [path for path in partly if partly.isdisjoint(path.parents)]
    tops = map(folder.joinpath, {path.parts[len(folder.parts)] for path in crawl.ignored})
    with_names = {
        Plural("{count:,} environment", "{count:,} environments", count=len(crawl.environments)): crawl.environments,
        Plural("{count:,} installer", "{count:,} installers", count=len(installers)): installers,
        Plural(
            "{count:,} binary file that is named like a log",
            "{count:,} binary files that are named like logs",
            count=len(binaries),
        ): binaries,
        Plural("{count:,} broken link", "{count:,} broken links", count=len(crawl.broken_links)): crawl.broken_links,
    }
    skipped = [
        crawl.ignored
        and Plural(
            "{count:,} script that git ignores, in {names}",
            "{count:,} scripts that git ignores, in {names}",
            count=len(crawl.ignored),
            names=named(tops),
        ),
        *(paths and Message("{what}: {names}", what=what, names=named(paths)) for what, paths in with_names.items()),
        links
        and Plural(
            "{count:,} linked folder: {names}; pass the link's path to check it",
            "{count:,} linked folders: {names}; pass a link's path to check it",
            count=len(links),
            names=named(links),
        ),
        outermost
        and Message(
            "most files in {names}, which look like a dataset; pass a file's path to check it", names=named(outermost)
        ),
        crawl.too_deep and Message("files more than {limit} folders deep", limit=MAX_DEPTH),
    ]
    return [
        Message("The check of {this_file} skipped {what}.", what=what) for what in skipped if isinstance(what, Message)
    ]
