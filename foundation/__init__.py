"""What every app stands on: people, jobs, uploads, the model gateway and shared helpers."""
