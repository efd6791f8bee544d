"""Stage 2: from passages of text to error events, one process at a time."""
