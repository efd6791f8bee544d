"""How a dataset is told from a project's own folders, with a look at only a part of it."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

SAMPLE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".dcm", ".wav", ".flac", ".mp4", ".npy")
MAX_OTHER_FILES = 100_000  # of one folder: its listing ends there
MAX_TENSOR_FILES = 500  # of one folder: more are samples, not checkpoints
CROWD = 100  # folders side by side
FOLDER_COST = 10  # in files
# How many folders of a family, at what cost in all, must be barren in a row before the rest is passed over.
BARREN_IN_CROWD = 20, 5_000
BARREN_AMONG_FEW = 3, 50_000

_NO_DIGITS = str.maketrans("", "", "0123456789")
_ZEROS = str.maketrans("123456789", "0" * 9)
_HASH_LETTERS = "abcdef-_"
_TELLING = r"(?i)(?<![a-z])(?:log|script|run|out|output|src|code|tool|util|exp|train|job|slurm|ckpt|model)s?(?![a-z])"
_WEIGHTS = r"(?i)model|weight|ckpt|checkpoint|optim|state|rank|epoch|step|iter"


def shape_of(name: str) -> str:
    """What numbered files have in common."""
    return name.translate(_ZEROS)


def is_tensor_file(name: str) -> bool:
    """Named as a checkpoint is, but with nothing that speaks of training."""
    return name.endswith((".pt", ".pth", ".bin")) and re.search(_WEIGHTS, name) is None


def families(names: Sequence[str]) -> list[list[str]]:
    """Subfolders that are named alike, such as a dataset's classes. Each family is in an order that samples it."""
    by_shape: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        by_shape[name.translate(_NO_DIGITS).strip(_HASH_LETTERS)].append(name)
    alike = [family for family in by_shape.values() if len(family) > BARREN_AMONG_FEW[0]]
    lone = [name for family in by_shape.values() if len(family) <= BARREN_AMONG_FEW[0] for name in family]
    if len(lone) > CROWD:  # classes that are named in words
        alike.append([name for name in lone if not re.search(_TELLING, name)])
        lone = [name for name in lone if re.search(_TELLING, name)]
    return [[name] for name in lone] + [sorted(one, key=lambda name: zlib.crc32(os.fsencode(name))) for one in alike]


@dataclass(slots=True)
class SearchBudget:
    """With one family. Each member that has something to check adds to it."""

    size: int
    _fruitful: int = 0
    _barren: int = 0
    _cost: int = 0

    def note(self, found: int, cost: int) -> None:
        if found:
            self._fruitful, self._barren, self._cost = self._fruitful + 1, 0, 0
        else:
            self._barren, self._cost = self._barren + 1, self._cost + cost

    @property
    def is_spent(self) -> bool:
        folders, cost = BARREN_IN_CROWD if self.size > CROWD else BARREN_AMONG_FEW
        return self._barren >= folders * (1 + self._fruitful) and self._cost >= cost * (1 + self._fruitful)
