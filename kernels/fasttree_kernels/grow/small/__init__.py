"""Subtrees of up to 63 rows, in which a column's values are *codes*, and a set of them is a word.

They are where most of a forest's splits are. They need no screen and no bounds: every cut is scored
exactly, by the rules of the other nodes, so the tree is the same.
"""
