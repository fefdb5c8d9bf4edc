"""Plumbing that knows nothing of sentences or verdicts."""
