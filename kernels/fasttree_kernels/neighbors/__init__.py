"""Exact nearest neighbours: fast bounds rule rows out, and float64 sums decide among the rest."""
