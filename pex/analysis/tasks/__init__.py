"""The tables that lead the default report of a program with coroutines or greenlets."""
