"""What a `Web` runs on: one event loop, its plugins, and the ledger of each call."""
