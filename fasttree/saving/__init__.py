"""Models as files of JSON and plain arrays. docs/format.md gives the format."""
