"""The full-text index, in tantivy."""
