"""`python -m pex` is the `pex` command."""

from pex.cli.main import main

main()
