"""The reports on samples. They need `Collection.profile`, whatever the collection's type."""
