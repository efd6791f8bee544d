"""The analyser of checkpoint files: from bytes to a verdict, without a framework and without unpickling."""

from trainlint.checkpoints.judge import judge
from trainlint.checkpoints.names import is_checkpoint_name, looks_like_checkpoint
from trainlint.checkpoints.pages import rules
from trainlint.checkpoints.verdict import Reading, Verdict

__all__ = ["Reading", "Verdict", "is_checkpoint_name", "judge", "looks_like_checkpoint", "rules"]
