"""Links the requests of a log to the earlier replies that they replay.

Make one `linker.Linker` for a file, and give it each exchange in order. It puts what it finds in
the history's context, where the rules read it.
"""
