"""How words are declared, checked and looked up. Standard library only."""
