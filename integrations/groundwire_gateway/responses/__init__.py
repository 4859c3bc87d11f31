"""The front that speaks OpenAI's Responses protocol."""
