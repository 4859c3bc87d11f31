"""OpenAI's Chat Completions, with `web_search_options`."""
