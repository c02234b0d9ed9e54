"""`python -m rgkeras.train` is `rgkeras train`."""

import sys

from rgkeras.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
