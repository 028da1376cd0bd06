"""Files and folders as typed tables. Whatever could be misread is an error that names the fix."""
