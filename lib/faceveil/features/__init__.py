"""Feature types: `pca`, `binary`, `dlib` and `given`."""
