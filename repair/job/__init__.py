"""The batch job: it finds inputs, shares them out, and commits what the workers write."""
