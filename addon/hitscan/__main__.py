"""`python -m hitscan`, the same as the `hitscan` command."""

from .cli.console import main

main()
