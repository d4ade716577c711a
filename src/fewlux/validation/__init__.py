"""Holding samples back, to choose between candidates and to learn how far a result can be trusted."""
