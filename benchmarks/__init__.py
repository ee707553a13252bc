"""seqdsl beside the tools that a user could pick instead. See docs/performance.md."""
