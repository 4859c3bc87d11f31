"""The `Web`, which puts the other layers together."""
