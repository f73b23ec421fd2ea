import sys

from ialcore.cli import main

sys.exit(main())
