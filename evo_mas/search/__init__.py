"""What both search modes share, and the final choice."""
