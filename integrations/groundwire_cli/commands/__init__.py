"""One module for each command, found by its name and imported when it is run.

A module holds a click command named `command`. `groundwire --help` imports them all, so each imports
what is slow or optional inside its function.
"""
