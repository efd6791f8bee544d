"""Small scripts and logs for the tests of the command line and the server."""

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
        "pathspec",
        "torch",
    )
    write(folder, {f"{name}.py": f"open({str(mark)!r}, 'w').close()\n" for name in names})
    return mark
