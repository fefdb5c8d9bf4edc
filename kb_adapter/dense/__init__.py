"""Embeddings and FAISS."""
