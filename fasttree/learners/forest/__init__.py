"""Forests: many trees from one binned table, each on its own draw of rows and columns."""
