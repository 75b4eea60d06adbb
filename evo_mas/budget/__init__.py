"""The work ledger, the planner and estimates."""
