"""What training learns about a table's columns, and the graph that applies it."""
