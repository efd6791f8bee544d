"""The checkpoint rules, as `trainlint explain` shows them."""

from trainlint.findings import RuleInfo

_PAGES = {
    "checkpoint-truncated": """A checkpoint ends before its data does.

A job was killed while it saved, a disk or a quota ran full, or a download or a copy stopped. `torch.load` fails with
`failed finding central directory`, `[Errno 22] Invalid argument` or `unexpected EOF`, and names no file. A file that is
being written right now looks the same.

Get the file again, or go back to an earlier checkpoint. Save to a temporary name and then rename, so that a killed job
never leaves half a file under the real name.""",
    "checkpoint-empty": """A checkpoint has no bytes at all.

The file was created and nothing was written: the disk was full, or the download failed at once. `torch.load` fails with
`EOFError`. Check the free space, then get the file again.""",
    "checkpoint-lfs-pointer": """A checkpoint is a Git LFS pointer, not the weights.

The repository was cloned without Git LFS, or downloaded as an archive. `torch.load` fails with `Weights only load
failed` or `invalid load key, 'v'`, and `weights_only=False` does not help. Run `git lfs install` and `git lfs pull` in
the repository.""",
    "checkpoint-wrong-format": """A file is not what its name says: a web page, an archive, or another format.

A download from a page's address, or from behind a sign-in, saves the page. A safetensors file under a `.pt` name fails
with `Weights only load failed`, which misleads. The message says what the file is. A whole file of a format that some
other loader reads is a warning.""",
    "checkpoint-checksum": """A checkpoint runs to its end, and some of its bytes have changed, or were lost or added.

PyTorch writes a CRC for each record and does not verify it, so a changed byte in a tensor loads without an error, with
wrong weights. Get the file again, and suspect the disk or the copy if it recurs.

The checksums are read only for a file that you name, not in a folder check. PyTorch's old format, safetensors and
Paddle's files have none.""",
    "checkpoint-shard-missing": """A shard that an index lists is not beside it.

The download of a sharded model stopped between two files. Resume it. A folder check passes over an index with no
shard at all, as that is what a repository keeps of a model.""",
    "checkpoint-needs-pickle": """A checkpoint holds objects that `torch.load` refuses by default.

Since PyTorch 2.6 the default is `weights_only=True`, which builds only tensors and plain containers. The message names
the other classes. The file is not damaged. If you trust it, allow those classes with
`torch.serialization.safe_globals`, or pass `weights_only=False`, which lets the file run any code.""",
}


def rules() -> list[RuleInfo]:
    return [RuleInfo(name, "checkpoint", page.partition("\n")[0], False, page) for name, page in _PAGES.items()]
