"""Base learners: what a round fits to the weighted rows."""
