"""Separates the frames of the user's own code from those of libraries."""

from collections.abc import Sequence
from functools import lru_cache

from trainlint.logs.events import StackFrame
from trainlint.logs.patterns import Regex

_LIBRARY = Regex(
    r"(?i)(?:site|dist)-packages/|\.egg/|/lib(?:64)?/python ?[\d.]*+t?/|/(?:python[\d.-]*+|\w*conda\d?"
    r"|envs/[^/]++)/lib/"
    r"|^<(?!ipython-input|stdin)|\.(?:pyx|pxi|pxd|c|cc|cpp|h)$|/bin/[\w-]++$|\.exe/|/scripts/[\w-]+-script\.py$"
    r"|(?:^|/)torch/(?:nn|utils|autograd|distributed|cuda|amp|optim|multiprocessing|jit|fx|_\w++)/"
    r"|(?:^|/)torch/(?:serialization|_tensor|_utils|functional)\.py|/python/paddle/|/src/transformers/"
    r"|/\.cache/(?:huggingface|torch)/|/transformers_modules/|/torchinductor_|/debugpy/|/pydev/"
)
_LAUNCHED = Regex(r"/bin/[\w-]++$|__main__\.py$|/runpy\.py$|^<frozen runpy>|^<string>|/pydevd\.py$|-script\.py$")


@lru_cache(maxsize=4096)
def is_library(file: str) -> bool:
    return _LIBRARY.re.search(file.replace("\\", "/")) is not None


def own_frame(frames: Sequence[StackFrame]) -> StackFrame | None:
    """The innermost frame of the user's own code."""
    own = (frame for frame in reversed(frames) if frame.line and not is_library(frame.file))
    return next((frame for frame in own if not is_load_helper(frame.function)), None)


def is_load_helper(function: str) -> bool:
    """Whether this is the wrapper of `torch.load` that the quick fix of release 0.1 wrote into users' scripts."""
    return function.rstrip("_") == "load_checked"


def is_top(frame: StackFrame) -> bool:
    """Whether this frame is the top level of the program. A traceback that starts there was usually not caught."""
    # Markdown hides "<module>" as an HTML tag, so a pasted frame may have no name.
    return frame.function in ("<module>", "") and (not is_library(frame.file) or is_launcher(frame))


def is_launcher(frame: StackFrame) -> bool:
    return _LAUNCHED.re.search(frame.file.replace("\\", "/")) is not None
