"""Tables of records, the formats they are published in, and safe saving. Plain Python."""
