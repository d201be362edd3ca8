"""The platforms that a collection can come from, and the interface through which reports ask about them."""
