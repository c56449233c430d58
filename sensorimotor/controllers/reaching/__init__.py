"""Controllers of `ForceField`."""
