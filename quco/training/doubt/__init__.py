"""Rewarding Doubt: reinforcement learning that teaches a model to say how sure it is."""
