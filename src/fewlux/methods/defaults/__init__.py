"""What ``auto`` and ``patches`` do in each task."""
