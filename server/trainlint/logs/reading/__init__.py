"""Stage 1: from the stored bytes of a log to the passages of text that may hold errors."""
