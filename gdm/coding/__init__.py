"""Sparse coders: pursuit, shifts and rotations."""
