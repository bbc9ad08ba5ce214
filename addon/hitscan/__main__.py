"""`python -m hitscan`, the same as the `hitscan` command."""

import sys

from .cli.console import main

sys.exit(main())
