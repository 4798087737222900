"""The store: its schema, and all reading and writing of results."""
