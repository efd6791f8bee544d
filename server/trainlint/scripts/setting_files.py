"""Finds the files in which a project keeps the settings of its runs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

MAX_FOLDERS = 200
MAX_FILES = 500
MAX_CHARACTERS = 20_000  # that are searched for words in one file

_FOLDER = re.compile(r"(?i)\w*(?:confs?|configs?|configurations?|cfgs?|options|hparams|experiments?|recipes|yamls?)")
_SETTINGS = (".yaml", ".yml", ".json", ".gin")
_KEY = re.compile(r"""(?<![\w-])([\w-]+)["']?[ \t]*:""")


@dataclass
class SettingFiles:
    texts: dict[Path, str]

    @cached_property
    def words(self) -> set[str]:
        """In lower case and without underscores."""
        texts = (one[:MAX_CHARACTERS].replace("_", "").lower() for one in self.texts.values())
        return {word for text in texts for word in re.findall(r"\w+", text)}

    def has(self, name: str) -> bool:
        return name.replace("_", "").lower() in self.words


def yaml_files(root: Path, names_in: Callable[[Path], Sequence[str]]) -> list[Path] | None:
    """All under a folder, except in hidden ones. None where the search would go past its limits."""
    pending, found = [root], list[Path]()
    for folder in pending:
        inside = [folder / name for name in names_in(folder) if not name.startswith(".")]
        found += (one for one in inside if one.suffix in _SETTINGS[:2])
        pending += (one for one in inside if not one.suffix)
        if len(pending) > MAX_FOLDERS or len(found) > MAX_FILES:
            return None
    return found


def keys_in(text: str) -> list[str]:
    """Of a YAML file, at any depth."""
    return _KEY.findall(text)


def setting_files(folders: Iterable[Path], names_in: Callable[[Path], Sequence[str]]) -> list[Path]:
    """Those under a folder such as `configs` in one of these folders, and the shell scripts and YAML files beside them.

    There are none where the search would go past its limits.
    """
    entries = [folder / name for folder in islice(folders, MAX_FOLDERS) for name in names_in(folder)]
    pending = [one for one in entries if _FOLDER.fullmatch(one.name)]
    found: list[Path] = []
    for folder in pending:
        inside = [folder / name for name in names_in(folder)]
        found += (one for one in inside if one.suffix in _SETTINGS)
        pending += (one for one in inside if not one.suffix)
        if len(pending) > MAX_FOLDERS or len(found) > MAX_FILES:
            return []
    entries += [folder / name for folder in entries if folder.name == "scripts" for name in names_in(folder)]
    return [*found, *islice((one for one in entries if one.suffix in (".sh", *_SETTINGS[:2])), MAX_FILES)]
