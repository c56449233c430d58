"""Touching and lifting cylinders with a thumb and a finger (Schlicht 2007)."""
