"""The chance that a whole answer is right."""
