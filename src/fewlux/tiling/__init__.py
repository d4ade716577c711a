"""Cutting a task into tiles, and running those on threads, as a stream, in Dask or on a cluster."""
