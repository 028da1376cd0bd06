"""Finding a node's best split: screen cuts sixteen at a time, then score the survivors exactly."""
