"""Controllers of the whiskered robot."""
