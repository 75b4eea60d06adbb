"""Operators that change one parent."""
