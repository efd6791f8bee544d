"""Starts the trainlint that lies beside this file: `python -I -S launch.py server`.

With those flags Python sees no module of the user's: not the working folder, PYTHONPATH, site-packages or `.pth` files.
"""

import json
import os
import platform
import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES

HERE = os.path.dirname(os.path.abspath(__file__))
MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "32": "x86"}


def target() -> str:
    """The name under which `targets.json` lists the compiled packages for this interpreter."""
    # `platform.machine()` may name the hardware, as for an x64 Python on Windows on ARM. The suffix of compiled
    # modules names the interpreter's own architecture, except on macOS, where `platform.machine()` does.
    built_for = re.search(r"-(?:win_?)?(\w+)(?:\.pyd|-linux)", EXTENSION_SUFFIXES[0])
    machine = built_for.group(1) if built_for else platform.machine().lower()
    version = "".join(map(str, sys.version_info[:2])) + ("t" if "t" in getattr(sys, "abiflags", "") else "")
    return sys.implementation.name + version + "-" + sys.platform + "-" + MACHINES.get(machine, machine)


def main() -> int:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036 (any Python 3 may be asked)
        sys.exit("Python " + platform.python_version() + " is older than 3.11")
    with open(os.path.join(HERE, "targets.json"), encoding="utf-8") as file:
        folders = json.load(file).get(target())
    if folders is None:
        sys.exit("this extension carries no packages for " + target())
    sys.path += [os.path.join(HERE, folder) for folder in folders]
    if sys.argv[1:] == ["--probe"]:
        return probe(folders)

    from trainlint.cli import main as run

    return run()


def probe(folders: "list[str]") -> int:
    """Load what is compiled, which an old C library or a stripped-down Python may refuse."""
    compiled = [
        name
        for folder in folders
        if folder.startswith("native/")
        for name in os.listdir(os.path.join(HERE, folder))
        if name.isidentifier()
    ]
    try:
        for name in ["asyncio", "zlib", *compiled]:
            __import__(name)
    except ImportError as error:
        sys.exit("it cannot load " + name + ": " + str(error))
    print("trainlint can run on Python " + platform.python_version())
    return 0


if __name__ == "__main__":
    sys.exit(main())
