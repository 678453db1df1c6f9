"""The harvest, html2ntvml and docseq commands."""
