"""Files become clean documents, and documents become tokens."""
