"""Calls and their results. These rules hold in every dialect."""
