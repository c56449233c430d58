"""Whiskers: elastic rods that bend against a PyBullet world."""
