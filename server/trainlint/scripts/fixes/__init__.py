"""Builds quick fixes, one file for each family of rules. A builder returns None where no edit is right."""
