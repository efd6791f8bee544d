"""Helps to read an open log: code lens, outline, links and folding."""
