"""Reads the suffix-array indexes that infini-gram's own indexer writes (format version 4)."""
