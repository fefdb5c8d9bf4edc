"""Verdicts: on a claim, on a sentence, and on a finished text."""
