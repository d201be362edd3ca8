"""Turns the rows of reports into tables, data formats, exports and the viewer."""
