"""Keeps failed runs and requested findings on screen after their tabs close."""
