"""Coordinator-executor prompt optimization: the topology stays, the prompts change."""
