"""One page at a time: its text, links, stems and NexTrieve XML. Plain Python."""
