"""Folders, archives and embedding files, read as samples with subjects."""

from faceveil.data.samples import Samples, fingerprint, is_embedding_file, load_samples, locate

__all__ = ["Samples", "fingerprint", "is_embedding_file", "load_samples", "locate"]
