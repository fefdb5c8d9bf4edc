"""Embeddings and FAISS. All in here but `stores` needs the `dense` extra."""
