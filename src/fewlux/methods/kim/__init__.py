"""The methods of Kim's dissertation on model-based compressive sensing."""
