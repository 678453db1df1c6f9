"""What harvest keeps between runs, in SQLite and Redis. Plain Python."""
