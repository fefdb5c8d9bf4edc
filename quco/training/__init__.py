"""Trains the detector's adapter."""
