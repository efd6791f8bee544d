"""The shape of a log, for the editor."""

from trainlint.logs import MAX_LAYOUT_LINES as MAX_LINES
from trainlint.logs import Layout, PrintedFrame

__all__ = ["MAX_LINES", "Layout", "PrintedFrame"]
