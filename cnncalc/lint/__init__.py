"""Architecture checks: the rules, a project's settings, and running the one under the other."""

from cnncalc.lint.checker import check_network

__all__ = ["check_network"]
