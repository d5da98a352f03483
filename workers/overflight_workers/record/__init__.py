"""The SQL record of jobs and their units: the one source of truth. Messages only say where to look."""
