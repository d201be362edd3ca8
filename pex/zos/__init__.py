"""z/OS: reading SMF dumps, importing their job and MQ accounting records, and reporting on them in its terms."""
