"""Jupyter notebooks as text. Nothing here reads a file or knows a rule.

A notebook's text is its cells, joined (`cells`). Findings and fixes count their spans in that text, and a door turns
them into places in a cell. The script analyser sees it as plain Python, line for line (`magics`).
"""
