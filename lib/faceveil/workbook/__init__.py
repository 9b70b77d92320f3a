"""The run folder, the order of stages, and their execution by papermill."""
