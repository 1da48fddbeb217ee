"""The word index, embeddings and ranking."""
