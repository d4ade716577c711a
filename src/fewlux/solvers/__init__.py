"""Iterations that find sparse solutions through any linear operator."""
