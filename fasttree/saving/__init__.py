"""Models as files of JSON and plain arrays. docs/saving.md gives the format."""
