"""Executes a user's own system."""
