"""What people see: tables, plots, widgets, sentences and the report."""
