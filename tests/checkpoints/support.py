import io
from pathlib import Path

from trainlint.checkpoints import ReadOptions, judge

WHOLE = [
    "zip.pt",
    "old.pth",
    "old4.pth",
    "script.pt",
    "model.safetensors",
    "model.pdparams",
    "unsummed.pt",
    "model.pt2",
]


def verdict(name, data, others=None, *, thorough=True, **options):
    files = {name: data, **(others or {})}

    def opener(path):
        if path.name not in files:
            raise FileNotFoundError(path)
        return io.BytesIO(files[path.name])

    return judge(Path(name), ReadOptions(opener, thorough), **options)
