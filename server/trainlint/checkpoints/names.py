"""The format that a file's name suggests, and the format that its first bytes show."""

import re
from enum import Enum
from pathlib import Path

from trainlint.messages import Message

OLD_TORCH_MAGIC = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"  # the pickled number that opens the old format

_MODEL_BIN = re.compile(r"(?i)model|weight|checkpoint|ckpt|adapter|optimizer|training_args")
_TORCH_RECORD = re.compile(rb"[^/]*/(?:data\.pkl|data/\d+|version|byteorder|\.format_version|code/|extra/|\.data/)")


class ExpectedFormat(Enum):
    TORCH = Message("a PyTorch checkpoint")
    SAFETENSORS = Message("a safetensors file")
    PADDLE = Message("a Paddle checkpoint")
    INDEX = Message("a shard index")
    WEIGHTS = Message("a checkpoint")  # of any framework
    NOTHING = Message("a file")


def expected_format(path: Path) -> ExpectedFormat:
    name = path.name.lower()
    if name.endswith((".pt", ".pth", ".pth.tar", ".pt.tar", ".torchscript")):
        return ExpectedFormat.TORCH
    if name.endswith(".safetensors"):
        return ExpectedFormat.SAFETENSORS
    if name.endswith((".pdparams", ".pdopt")):
        return ExpectedFormat.PADDLE
    if name.endswith((".bin.index.json", ".safetensors.index.json", ".pdparams.index.json")):
        return ExpectedFormat.INDEX
    if name.endswith((".ckpt", ".pt2", ".pdiparams")) or (name.endswith(".bin") and _MODEL_BIN.search(name)):
        return ExpectedFormat.WEIGHTS
    return ExpectedFormat.NOTHING


def is_checkpoint_name(path: Path) -> bool:
    """Whether a folder check looks at the file. Most `.bin` files turn out to be something else."""
    return expected_format(path) is not ExpectedFormat.NOTHING or path.suffix in (".bin", ".distcp")


def is_torch_zip(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") and _TORCH_RECORD.match(head, 30) is not None


def is_old_torch(head: bytes) -> bool:
    return head.startswith(b"\x80") and OLD_TORCH_MAGIC in head[:32]


def is_safetensors(head: bytes) -> bool:
    return head[4:8] == bytes(4) and re.match(rb'\s*+\{\s*+["}]', head[8:]) is not None


def looks_like_checkpoint(head: bytes) -> bool:
    return is_torch_zip(head) or is_old_torch(head) or is_safetensors(head)
