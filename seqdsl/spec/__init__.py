"""Specs: text to declarations and back, and the checks before training. No torch here."""
