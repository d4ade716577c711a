"""``python -m fewlux``."""

from fewlux.cli import main

raise SystemExit(main())
