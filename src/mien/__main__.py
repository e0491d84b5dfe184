"""`python -m mien`."""

from mien.cli import console

if __name__ == "__main__":
    console()
