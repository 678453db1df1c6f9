"""Result pages and feeds as hits: rules, paging and dates. Plain Python."""
