import sys

from harvest.cli.main import main

sys.exit(main())
