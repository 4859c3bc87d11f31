"""The front that speaks Anthropic's Messages protocol."""
