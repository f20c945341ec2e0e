"""How records are stored. `base.py` says what a format is, and `registry.py` lists them."""
