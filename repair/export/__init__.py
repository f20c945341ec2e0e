"""The `export` command's part of a job. Only that command loads it."""
