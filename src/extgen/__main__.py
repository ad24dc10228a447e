"""`python -m extgen`."""

from extgen.codegen.commands.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
