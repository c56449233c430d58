"""Controllers of `Grasp`, after Schlicht 2007."""
