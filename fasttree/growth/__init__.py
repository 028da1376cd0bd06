"""From a table to a `Tree`: bin the columns, run the grower on all threads, join the nodes."""
