"""The fast path. It knows a few plain shapes of a sound history, and can say only one thing:
that the rules would find nothing at all. Whatever else it meets goes to the rules.
"""
