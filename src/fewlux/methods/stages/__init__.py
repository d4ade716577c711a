"""Changes of variable round a method that knows only linear values and white noise."""
