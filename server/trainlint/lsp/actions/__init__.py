"""Hovers and code actions for a finding."""
