"""Scores candidates on rows."""
