"""Fitting the noise model to data, and what follows from it: each pixel's variance, and stuck pixels."""
