"""The reports on requests and SQL statements, and the first screen of a service."""
