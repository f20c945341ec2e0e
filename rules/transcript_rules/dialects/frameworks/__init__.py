"""Dialects of agent frameworks and benchmark harnesses, which respell a history to send it."""
