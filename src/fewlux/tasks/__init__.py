"""The public functions: check input, order axes, normalise, run a method, restore units."""
