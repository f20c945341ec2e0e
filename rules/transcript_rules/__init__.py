"""The core: dialects, rules and the engine. It does no I/O and reads no clock."""
