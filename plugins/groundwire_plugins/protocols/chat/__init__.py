"""Chat Completions, as OpenAI, DeepSeek and most compatible servers speak it."""
