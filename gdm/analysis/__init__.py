"""Clustering, consensus, embedding and statistics."""
