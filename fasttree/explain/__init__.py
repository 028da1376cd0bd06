"""Ways to read a fitted tree: pictures, tables and plain data."""
