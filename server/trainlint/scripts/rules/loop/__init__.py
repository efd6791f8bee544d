"""Rules about the training loop and evaluation."""
