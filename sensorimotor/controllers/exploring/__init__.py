"""Controllers that explore the arena by touch."""
