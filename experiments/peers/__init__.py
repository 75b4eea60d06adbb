"""Other optimizers. Each runs in an environment of its own, and has its teams executed by our runtime."""
