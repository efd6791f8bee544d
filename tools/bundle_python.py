"""Lays a trimmed CPython from conda-forge into the extension.

The files are taken from the packages as published, never from an installed environment: installing writes this
machine's paths into the programs, which also breaks their signatures on macOS. Python finds its library by itself.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / "build" / "conda"
VERSION = "3.13"
_DIGITS = VERSION.replace(".", "")

# For each system, the files beside the standard library: where each lies in its package, and where it goes.
PROGRAMS = {
    "linux": {
        f"bin/python{VERSION}": "bin/python3",
        **{f"lib/{name}": f"lib/{name}" for name in ("libz.so.1", "libbz2.so.1.0", "liblzma.so.5")},
    },
    "osx": {
        f"bin/python{VERSION}": "bin/python3",
        **{f"lib/{name}": f"lib/{name}" for name in ("libz.1.dylib", "libbz2.dylib", "liblzma.5.dylib")},
    },
    "win": {
        **{name: name for name in ("python.exe", "python3.dll", f"python{_DIGITS}.dll", "zlib.dll")},
        **{name: name for name in ("vcruntime140.dll", "vcruntime140_1.dll")},
        **{f"Library/bin/{name}": f"DLLs/{name}" for name in ("libbz2.dll", "liblzma.dll")},
    },
}
LIBRARIES = {"linux": [f"lib/python{VERSION}"], "osx": [f"lib/python{VERSION}"], "win": ["Lib", "DLLs"]}

# What trainlint never imports, or what the standard library does without, by the name before the first dot.
LEFT_OUT = (
    *("__pycache__", "config-*", "site-packages", "test", "_test*", "_xx*", "xx*", "ensurepip", "venv", "pydoc_data"),
    *("idlelib", "tkinter", "_tkinter", "turtle*", "curses", "_curses*", "readline", "_pyrepl", "unittest"),
    *("sqlite3", "_sqlite3", "dbm", "_dbm", "_gdbm", "xmlrpc", "wsgiref", "pyexpat", "_elementtree"),
    *("ssl", "_ssl", "_hashlib", "ctypes", "_ctypes*", "_decimal", "_uuid"),
)


def conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def packages(subdir: str) -> list[Path]:
    """The unpacked packages of Python and all that it depends on, for one of conda's platforms."""
    folder = CACHE / f"{VERSION}-{subdir}"
    if not (folder / "complete").exists():
        tool = conda()
        if tool is None:
            sys.exit("A .vsix with its own Python needs micromamba or conda. `--target universal` needs neither.")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        # The oldest systems that the build is to run on, whatever this one is.
        oldest = {"CONDA_OVERRIDE_GLIBC": "2.17", "CONDA_OVERRIDE_OSX": "12.0"}
        env = os.environ | oldest | {"CONDA_SUBDIR": subdir, "CONDA_PKGS_DIRS": str(folder)}
        with tempfile.TemporaryDirectory() as scratch:
            create = [tool, "create", "--yes", "--quiet", "--download-only", "--prefix", str(Path(scratch, "unused"))]
            wanted = ["--override-channels", "--channel", "conda-forge", f"python={VERSION}.*=*_cp{_DIGITS}"]
            done = subprocess.run([*create, *wanted], env=env, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{tool} could not fetch Python {VERSION} for {subdir}:\n{done.stdout}{done.stderr}")
        (folder / "complete").touch()
    return sorted(index.parent.parent for index in folder.rglob("info/index.json"))


def bundle_python(subdir: str, into: Path) -> None:
    system = subdir.partition("-")[0]
    unpacked = packages(subdir)
    used = set()

    def find(name: str) -> Path:
        holders = [package for package in unpacked if (package / name).exists()]
        if not holders:
            sys.exit(f"No package of Python {VERSION} for {subdir} holds {name}.")
        # Others add to Python's folders, as pip does.
        holder = min(holders, key=lambda package: not package.name.startswith(f"python-{VERSION}"))
        used.add(holder)
        return holder / name

    for name in LIBRARIES[system]:
        shutil.copytree(find(name), into / name, ignore=_left_out)
    for name, place in PROGRAMS[system].items():
        (into / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(find(name), into / place)
    for package in used:
        if (licences := package / "info/licenses").is_dir():
            shutil.copytree(licences, into / "licenses" / package.name)


def _left_out(_: str, names: list[str]) -> list[str]:
    return [name for name in names if any(fnmatch(name.partition(".")[0], pattern) for pattern in LEFT_OUT)]
