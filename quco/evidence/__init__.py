"""What a statement is held against: the call's documents and the knowledge base, in excerpts."""
