"""The loop for users who have none."""
