"""Feed exports: the formats as item exporters, and publishing that keeps the last good file."""
