"""Choosing among a tree's subtrees."""
