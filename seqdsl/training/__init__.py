"""From data and a checked model to weights, a run folder and an exported file."""
