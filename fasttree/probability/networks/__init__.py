"""Bayes networks: a joint distribution as a product of one small table for each column."""
