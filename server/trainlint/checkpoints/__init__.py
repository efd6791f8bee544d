"""The analyser of checkpoint files: from bytes to a verdict, without a framework and without unpickling.

The formats' readers are imported only when a file is judged.
"""

from pathlib import Path

from trainlint.checkpoints.names import is_checkpoint_name, looks_like_checkpoint
from trainlint.checkpoints.pages import rules
from trainlint.checkpoints.verdict import Reading, Verdict

__all__ = ["Reading", "Verdict", "is_checkpoint_name", "judge", "looks_like_checkpoint", "rules"]


def judge(path: Path, reading: Reading, *, loaded_by_torch: bool = False) -> Verdict:
    """With `loaded_by_torch` the file has to be one that `torch.load` reads, whatever its name. Raises OSError."""
    from trainlint.checkpoints.formats import judge_file

    return judge_file(path, reading, loaded_by_torch)
