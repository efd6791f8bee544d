"""Stage 3: from error events to runs, the root cause of each run, and findings."""
