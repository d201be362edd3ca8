"""A collection as one HTML file: the reports' rows in packed columns, and the page in `page/` that draws them."""
