"""The structures that C and Python share: the headers, and the Python that is generated from them."""
