"""Walks a program the way Python would run it, with values that may be unknown, and records what happens.

Nothing is executed. Both arms of an open branch are walked, a loop's body once, and the project's own functions at
each call. The result is a `Trace`. The engine knows no framework: a `Library` tells it what outside calls return.
"""
