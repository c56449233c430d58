"""`fit`: models of trial-by-trial learning, fitted to a lab's own data."""
