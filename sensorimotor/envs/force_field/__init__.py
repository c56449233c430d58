"""Reaching with the handle of a robot that renders force fields."""
