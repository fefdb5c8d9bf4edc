"""Follows a call through its stages, and makes spans of them."""
