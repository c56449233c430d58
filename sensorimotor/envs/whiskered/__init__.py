"""The tasks of the whiskered robot."""
