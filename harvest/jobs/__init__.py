"""Running a folder of configs on a schedule: `harvest run` and `harvest status`."""
