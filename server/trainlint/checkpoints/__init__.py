"""The analyser of checkpoint files: from bytes to a verdict, without a framework and without unpickling.

The formats' readers are imported only when a file is judged.
"""

from pathlib import Path

from trainlint.checkpoints.names import is_checkpoint_name, looks_like_checkpoint
from trainlint.checkpoints.pages import rules
from trainlint.checkpoints.verdict import ReadOptions, Verdict

__all__ = ["ReadOptions", "Verdict", "is_checkpoint_name", "judge", "looks_like_checkpoint", "rules"]


def judge(path: Path, reading: ReadOptions, *, loaded_by: str = "") -> Verdict:
    """`loaded_by` names a library that has to be able to read the file, whatever its name. Raises OSError."""
    from trainlint.checkpoints.formats import judge_file

    return judge_file(path, reading, loaded_by)
