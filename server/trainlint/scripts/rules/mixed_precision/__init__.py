"""Rules about autocast and gradient scalers."""
