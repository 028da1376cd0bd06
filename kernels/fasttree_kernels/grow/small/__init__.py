"""Subtrees of up to 64 rows, in which any set of rows is a *mask*: a bit for each of the root's.

They are where most of a forest's splits are. With masks they need no histogram and no screen: every
cut is scored exactly, by the rules of the other nodes, so the tree is the same.
"""
