"""Reading the user's columns: as keys, as bins and as counts."""
