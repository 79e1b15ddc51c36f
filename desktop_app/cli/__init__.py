"""The command line. Results go to standard output and progress to standard error."""
