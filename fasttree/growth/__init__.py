"""From a table to a `Tree`: bin the columns, drive the grower on all threads, assemble the nodes."""
