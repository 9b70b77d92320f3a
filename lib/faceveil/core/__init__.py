"""Arrays, errors, metrics, intervals and protocols. Nothing here imports the rest of faceveil."""
