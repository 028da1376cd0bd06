"""The loops of the search for an optimal tree. docs/optimal.md explains the method."""
