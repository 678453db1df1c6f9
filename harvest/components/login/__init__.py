"""Logging in, and staying logged in without doing harm."""
