"""Measurements: a scheme and a split go in, numbers come out."""
