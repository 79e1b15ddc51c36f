"""Other programs' formats for a model."""
