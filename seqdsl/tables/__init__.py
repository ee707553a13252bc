"""Files to columns, and columns to files."""
