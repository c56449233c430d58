"""One module for each published experiment: protocol, measures, claims and figure."""
