"""Ready-made study files."""
