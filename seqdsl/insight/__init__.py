"""What a model relies on, and whether new records are like its own. Needs only its file."""
