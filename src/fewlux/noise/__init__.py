"""The noise model, and how it is fitted to data."""
