"""Choosing and combining settings without target labels."""
