"""Probes against a gallery: from scores or embeddings to blocks of distances."""
