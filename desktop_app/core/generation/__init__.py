"""Having a model write into the page, and tracking what it wrote."""
