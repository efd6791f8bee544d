"""Arranges a check: finds the files, runs the analysers on them and joins the results. The entry is `check.check`."""
