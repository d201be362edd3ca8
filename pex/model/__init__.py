"""What a collection holds. Imports nothing else of pex."""
