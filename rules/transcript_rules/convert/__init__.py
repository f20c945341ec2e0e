"""Conversion between dialects, and the shapes of an export. `check` and `fix` never load it."""
