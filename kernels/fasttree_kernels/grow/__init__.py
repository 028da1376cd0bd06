"""The grower, and its steps for each kind of input."""
