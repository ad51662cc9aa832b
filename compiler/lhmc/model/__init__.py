"""Immutable data that every other part works on."""
