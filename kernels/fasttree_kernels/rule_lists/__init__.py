"""Rules over sets of rows that are held as bits, 64 to a word."""
