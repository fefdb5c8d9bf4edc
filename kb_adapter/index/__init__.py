"""A knowledge base in the cache: segments that never change, kept in step with its files."""
