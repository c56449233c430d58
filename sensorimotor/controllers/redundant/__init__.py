"""Controllers of `RedundantReach` (Guenther & Micci Barreca 1997)."""
