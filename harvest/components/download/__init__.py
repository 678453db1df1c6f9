"""Fetching a URL politely and safely."""
