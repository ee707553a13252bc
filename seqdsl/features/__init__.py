"""What is learnt about each column, and the graph nodes that apply it."""
