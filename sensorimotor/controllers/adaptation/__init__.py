"""Trial-by-trial learning rules, which drive the arm and are fitted to people alike."""
