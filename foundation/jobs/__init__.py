"""Long work. A job's row is the truth about it, and a broker message only wakes a worker."""
