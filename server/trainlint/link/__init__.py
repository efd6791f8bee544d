"""Joins the analysers: the only package that imports them, each when a file of its kind is first met."""
