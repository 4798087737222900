"""Frame measures, sensing and packing."""
