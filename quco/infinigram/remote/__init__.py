"""Infini-gram's HTTP protocol: a client for it, and a server of it."""
