"""URLs, addresses, domains, secrets and dates, which need nothing else of groundwire."""
