"""`python -m jaxstrijov` is the `jaxstrijov` command."""

from jaxstrijov.cli import main

if __name__ == "__main__":
    main()
