"""Recognizes a dataset folder from a sample of its content, so that a search does not read all of it."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

SAMPLE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".dcm", ".wav", ".flac", ".mp4", ".npy")
MAX_OTHER_FILES = 100_000  # in one folder; the listing stops there
MAX_TENSOR_FILES = 500  # in one folder; more than this are data samples, not checkpoints
MANY_FOLDERS = 100  # subfolders of one folder
FOLDER_COST = 10  # opening a folder costs as much as listing this many files
# Limits for a group of similar folders: (folders in a row with nothing to check, their total cost). When both are
# reached, the rest of the group is skipped.
EMPTY_LIMITS_FOR_MANY = 20, 5_000
EMPTY_LIMITS_FOR_FEW = 3, 50_000

_NO_DIGITS = str.maketrans("", "", "0123456789")
_ZEROS = str.maketrans("123456789", "0" * 9)
_HASH_LETTERS = "abcdef-_"
_PROJECT_WORDS = (
    r"(?i)(?<![a-z])(?:log|script|run|out|output|src|code|tool|util|exp|train|job|slurm|ckpt|model)s?(?![a-z])"
)
_WEIGHTS = r"(?i)model|weight|ckpt|checkpoint|optim|state|rank|epoch|step|iter"


def shape_of(name: str) -> str:
    """The name with each digit replaced by 0, so that numbered files get the same result."""
    return name.translate(_ZEROS)


def is_tensor_file(name: str) -> bool:
    """Whether the name has a checkpoint's extension but no word such as "model" or "epoch"."""
    return name.endswith((".pt", ".pth", ".bin")) and re.search(_WEIGHTS, name) is None


def similar_groups(names: Sequence[str]) -> list[list[str]]:
    """Groups folders with similar names, such as a dataset's classes. Each group is shuffled in a repeatable way."""
    by_shape: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        by_shape[name.translate(_NO_DIGITS).strip(_HASH_LETTERS)].append(name)
    alike = [group for group in by_shape.values() if len(group) > EMPTY_LIMITS_FOR_FEW[0]]
    single = [name for group in by_shape.values() if len(group) <= EMPTY_LIMITS_FOR_FEW[0] for name in group]
    if len(single) > MANY_FOLDERS:  # probably classes with words as names
        alike.append([name for name in single if not re.search(_PROJECT_WORDS, name)])
        single = [name for name in single if re.search(_PROJECT_WORDS, name)]
    return [[name] for name in single] + [sorted(one, key=lambda name: zlib.crc32(os.fsencode(name))) for one in alike]


@dataclass(slots=True)
class SearchBudget:
    """Decides when to stop searching a group of similar folders. Each folder with files to check raises the limits."""

    size: int
    _with_files: int = 0
    _empty_in_a_row: int = 0
    _cost: int = 0

    def note(self, found: int, cost: int) -> None:
        if found:
            self._with_files, self._empty_in_a_row, self._cost = self._with_files + 1, 0, 0
        else:
            self._empty_in_a_row, self._cost = self._empty_in_a_row + 1, self._cost + cost

    @property
    def is_spent(self) -> bool:
        folders, cost = EMPTY_LIMITS_FOR_MANY if self.size > MANY_FOLDERS else EMPTY_LIMITS_FOR_FEW
        return self._empty_in_a_row >= folders * (1 + self._with_files) and self._cost >= cost * (1 + self._with_files)
