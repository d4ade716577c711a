"""Models of what images look like, and their training."""
