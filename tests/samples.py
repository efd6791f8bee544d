"""Small scripts and logs for the tests of the command line and the server."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRAINLINT = str(Path(sys.executable).with_name("trainlint"))

WORKERS = "dataloader-sharing-strategy"
LOAD = "unvalidated-load"

LOADER = "from torch.utils.data import DataLoader\n\nloader = DataLoader(range(9), num_workers=16)\n"
LOADS = "import torch\n\nfirst = torch.load('a.pt')\nsecond = torch.load('b.pt')\n"
CLEAN = "import torch\n\nprint(torch.__version__)\n"

# The loader's worker count stands in another file.
IMPORTER = (
    "from torch.utils.data import DataLoader\nfrom config import WORKERS\n\n"
    "loader = DataLoader(range(9), num_workers=WORKERS)\n"
)

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


def failed_run(error=OOM):
    return (
        "epoch 1 loss 0.5\n"
        "Traceback (most recent call last):\n"
        '  File "/home/user/train.py", line 12, in main\n'
        "    loss.backward()\n"
        f"{error}\n"
    )


def notebook(*cells, language="python"):
    """As Jupyter writes one. A cell is its source, or a pair of that and its outputs. `md:` starts a Markdown cell."""

    def cell(source, outputs=()):
        if source.startswith("md:"):
            return {"cell_type": "markdown", "metadata": {}, "source": [source[3:]]}
        lines = source.splitlines(keepends=True)
        return {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": outputs, "source": lines}

    document = {
        "cells": [cell(one) if isinstance(one, str) else cell(*one) for one in cells],
        "metadata": {"kernelspec": {"display_name": language, "language": language, "name": language}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def raised(*frames, error=OOM):
    """A cell's outputs with an error, in IPython's colours."""
    name, _, value = error.removeprefix("torch.").partition(": ")
    head = ["\x1b[31m" + "-" * 75 + "\x1b[39m", f"\x1b[31m{name}\x1b[39m      Traceback (most recent call last)"]
    traceback = [*head, *frames, f"\x1b[31m{name}\x1b[39m: {value}"]
    return [{"output_type": "error", "ename": name, "evalue": value, "traceback": traceback}]


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def booby_traps(folder):
    """Modules that trainlint or its dependencies import. Each leaves the returned file behind if it is run."""
    mark = folder / "ran"
    names = (
        "argparse",
        "json",
        "logging",
        "regex",
        "asyncio",
        "attrs",
        "pygls",
        "ujson",
        "orjson",
        "torch",
    )
    write(folder, {f"{name}.py": f"open({str(mark)!r}, 'w').close()\n" for name in names})
    return mark
