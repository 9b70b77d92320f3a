"""Turn samples into feature vectors: eigenfaces, binary codes, and the embeddings of face models."""
