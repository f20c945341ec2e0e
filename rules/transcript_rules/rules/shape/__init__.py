"""Single messages, blocks and fields that are not in the form that the provider takes."""
