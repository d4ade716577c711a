"""The classical methods that the others are measured against."""
