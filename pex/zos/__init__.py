"""SMF dumps from z/OS: reading them, and making collections of their job and MQ accounting records."""
