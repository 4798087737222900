"""Recordings to trials, and synthetic signals."""
