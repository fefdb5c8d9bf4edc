"""Gives the tables of every format one shape: a header, and rows that each say all they mean."""
