"""Measurements: schemes and faces go in, and numbers come out. Nothing here words a result or writes a file."""
