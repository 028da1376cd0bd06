"""The grower's steps where rows lie in shards: `asking` has no rows, and `answering` only some."""
