"""What every layer shares: axes, errors, threads, tiles and archives."""
