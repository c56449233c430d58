"""Evolving neural networks with a genetic algorithm."""
