"""Controllers of `DelayedCatch`."""
