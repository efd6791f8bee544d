"""Rules about runs of several processes."""
