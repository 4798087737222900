"""Dictionary learners over one shared iteration loop."""
