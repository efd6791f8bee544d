"""Joins the results of two analysers, such as the root cause in a log and the script line behind it."""
