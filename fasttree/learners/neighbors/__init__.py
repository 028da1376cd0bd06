"""Classification by exact nearest neighbours."""
