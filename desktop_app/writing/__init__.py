"""Having a model write into the page."""
