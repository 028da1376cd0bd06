"""One table of every public operation, on many sizes and shapes, beside its nearest peer."""
