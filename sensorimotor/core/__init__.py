"""Errors, settings, registries, random streams, table reading and run folders."""
