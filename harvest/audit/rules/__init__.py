"""The rules that harvest brings. Within a severity, they are reported in the order of these modules."""
