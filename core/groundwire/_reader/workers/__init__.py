"""Run readers in processes that can be killed."""
