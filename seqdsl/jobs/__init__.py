"""Whole jobs that are made of fits: resumable runs, cross-validation, tuning, a first spec."""
