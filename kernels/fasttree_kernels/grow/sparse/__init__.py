"""The grower's steps for a sparse matrix, which has no bins.

A column's items at a node are its stored values, and one item for each class's zeros. So time and
memory go with the stored values, not with rows times columns.
"""
