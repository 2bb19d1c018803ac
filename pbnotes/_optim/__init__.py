"""The one solver, and the one form of objective that it minimises."""
