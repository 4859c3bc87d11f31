"""Run the command line as `python -m groundwire_cli`."""

from groundwire_cli import main

main(prog_name="groundwire")
