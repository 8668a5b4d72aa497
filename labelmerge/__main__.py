"""`python -m labelmerge`."""

from labelmerge.cli.app import main

if __name__ == "__main__":
    main()
