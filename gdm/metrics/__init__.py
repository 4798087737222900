"""Principal angles, ground distances, set metrics and recovery scores."""
