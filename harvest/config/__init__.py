"""Config files and arguments, checked before a run starts. Plain Python."""
