"""History from laptops: read and masked there, checked and masked again here."""
