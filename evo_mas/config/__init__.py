"""Every settings model, and reading the task file."""
