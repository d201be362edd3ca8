"""Collections in other tools' formats. Each format is a module, named in `table.py`."""
