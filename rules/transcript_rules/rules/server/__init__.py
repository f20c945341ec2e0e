"""Work that Anthropic's servers do, and calls that never ran."""
