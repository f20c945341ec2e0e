"""The order of turns, and the request fields that a history depends on."""
