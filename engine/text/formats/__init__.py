"""One reader for each format. Each imports its library only when it is called."""
