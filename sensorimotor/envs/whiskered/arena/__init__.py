"""`WhiskerArena`: the whiskered robot explores in the dark."""
