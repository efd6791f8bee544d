"""Rules about how a network is built and run."""
