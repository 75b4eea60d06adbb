"""Co-evolution of prompts and topology."""
