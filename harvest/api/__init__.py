"""Crawls and searches for programs."""
