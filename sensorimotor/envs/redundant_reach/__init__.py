"""Reaching and tracing with an arm that has more joints than it needs."""
