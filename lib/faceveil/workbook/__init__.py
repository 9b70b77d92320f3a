"""The bookkeeping behind the notebooks: the run folder, its stages, and executing them with papermill."""
