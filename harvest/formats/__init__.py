"""Tables of records, and a writer for each output format. Plain Python."""
