"""Ranks chunks by their words, their meaning, and the links between pages."""
