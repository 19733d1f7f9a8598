"""Where a record is true."""
