"""Finds the risky line in a training script and the root cause in a training log."""

__version__ = "0.1.0"
