"""Everything that is shown to a person. Nothing below this package prints."""
