"""Checks the open documents in the background, and turns their findings into LSP diagnostics."""
