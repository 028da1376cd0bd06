"""Gradient boosting: many small trees, each grown best first from sums of gradients in bins."""
