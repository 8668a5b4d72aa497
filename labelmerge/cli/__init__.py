"""The command line: thin Typer commands that import their work late, so that --help stays quick."""
