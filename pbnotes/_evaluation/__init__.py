"""Judging a fitted model on the target."""
