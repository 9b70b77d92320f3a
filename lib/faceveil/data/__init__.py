"""Read folders, archives, embedding files and arrays as samples, each with the person that it shows."""

from faceveil.data.loading import load_samples, samples_from_arrays
from faceveil.data.samples import Samples
from faceveil.data.sources import EMBEDDED, fingerprint, is_embedding_file, locate

__all__ = ["EMBEDDED", "Samples", "fingerprint", "is_embedding_file", "load_samples", "locate", "samples_from_arrays"]
