"""Run the command line as ``python -m skcmc``."""

from skcmc._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
