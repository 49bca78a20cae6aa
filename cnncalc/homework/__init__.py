"""Marking answer sheets, and solving for unknowns."""
