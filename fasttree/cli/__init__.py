"""The command line, its file reader, and the race against other libraries."""
