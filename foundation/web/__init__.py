"""What the pages and API routes of every app share."""
