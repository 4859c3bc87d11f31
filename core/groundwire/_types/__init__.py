"""The values that pass between all other layers."""
