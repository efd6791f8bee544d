"""Rules about Paddle's static programs."""
