"""Reasoning, its signatures, and the items that must follow it."""
