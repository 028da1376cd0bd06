"""What a fit leaves behind, as plain data."""
