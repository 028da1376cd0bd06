"""The grower's steps for multiway splits, filled-in or divided missing values, and C4.5.

Such a node's children do not fit in its own range of entries, so these trees grow one depth at a
time, from one array of entries into the next. Only those who grow them compile this.
"""
