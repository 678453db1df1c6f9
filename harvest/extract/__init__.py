"""From bytes to a Document, and from that to stems and NexTrieve XML. Plain Python."""
