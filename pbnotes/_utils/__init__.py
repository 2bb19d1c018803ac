"""Checks and plumbing that the other folders share."""
