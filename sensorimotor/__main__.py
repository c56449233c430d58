"""`python -m sensorimotor`."""

from sensorimotor.cli import main

if __name__ == "__main__":
    main()
