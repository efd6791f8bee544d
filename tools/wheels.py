"""Downloads the wheels of the libraries' releases, and reads them like an environment. Nothing is installed."""

import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

# Each library, with its distribution and the oldest release that is read.
LIBRARIES = {
    "torch": ("torch", (1, 4)),
    "torchvision": ("torchvision", (0, 5)),
    "transformers": ("transformers", (4, 20)),
    "trl": ("trl", (0, 4)),
    "peft": ("peft", (0, 2)),
    "accelerate": ("accelerate", (0, 16)),
    "datasets": ("datasets", (2, 10)),
    "lightning": ("lightning", (1, 9)),
    "pytorch_lightning": ("pytorch-lightning", (1, 0)),
    "torchmetrics": ("torchmetrics", (0, 7)),
    "paddle": ("paddlepaddle", (2, 0)),
    "hydra": ("hydra-core", (1, 0)),
    "omegaconf": ("omegaconf", (2, 0)),
    "numpy": ("numpy", (1, 20)),
    "PIL": ("pillow", (9, 0)),
    "yaml": ("pyyaml", (5, 3)),
}
# Older releases, which are read only to prove the table.
EARLIER = {"transformers": ("3.5.1", "4.0.1"), "paddle": ("1.8.5",)}
# The wheels for macOS have the same Python source as those for Linux, and are far smaller.
OPTIONS = ("--only-binary=:all:", "--platform=macosx_14_0_arm64", "--platform=macosx_14_0_x86_64")
PYTHONS = ("3.11", "3.8", "3.7")


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def pip(*arguments: str) -> str:
    return subprocess.run([sys.executable, "-m", "pip", *arguments, *OPTIONS], capture_output=True, text=True).stdout


def download(library: str, folder: Path) -> None:
    """The last release of each minor version."""
    distribution, oldest = LIBRARIES[library]
    versions: set[str] = set()
    for python in PYTHONS:
        listing = pip("index", "versions", distribution, f"--python-version={python}").partition("versions:")[2]
        versions.update(re.findall(r" (\d+(?:\.\d+)+)(?=,|$)", listing.partition("\n")[0]))
    latest = {numbers(version)[:2]: version for version in sorted(versions, key=numbers) if numbers(version) >= oldest}
    for version in sorted(
        {*latest.values(), *EARLIER.get(library, ())} - downloaded(library, folder).keys(), key=numbers
    ):
        command = "download", f"{distribution}=={version}", "--no-deps", f"--dest={folder / library}"
        is_there = any("Successfully" in pip(*command, f"--python-version={python}") for python in PYTHONS)
        print(distribution, version, "" if is_there else "could not be downloaded", flush=True)


def downloaded(library: str, folder: Path) -> dict[str, Path]:
    """The wheels by version, oldest first."""
    found = {path.name.split("-")[1]: path for path in (folder / library).glob("*.whl")}
    return {version: found[version] for version in sorted(found, key=numbers)}


class Wheel:
    """A wheel as the product's `Packages`. `further` has the texts of files that stand in for other libraries."""

    def __init__(self, path: Path, further: dict[str, str]) -> None:
        self._further = further
        self.folders = [Path()]
        self._archive = zipfile.ZipFile(path)
        self._listings: defaultdict[str, set[str]] = defaultdict(set)
        for name in (*self._archive.namelist(), *further):
            while name:
                name, _, last = name.rpartition("/")
                self._listings[name or "."].add(last)

    def names_in(self, folder: Path) -> frozenset[str]:
        return frozenset(self._listings.get(folder.as_posix(), ()))

    def has_text(self, files: str, text: str) -> bool:
        """Both are patterns."""
        names = (name for name in self._archive.namelist() if re.fullmatch(files, name))
        return any(re.search(text, self.read_text(Path(name)) or "") for name in names)

    def read_text(self, path: Path) -> str | None:
        return self._further.get(path.as_posix()) or self._archive.read(path.as_posix()).decode(errors="replace")
