"""Reports on a collection that was imported from z/OS: the usual ones, in its terms and with only its figures."""
