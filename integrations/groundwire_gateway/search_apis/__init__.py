"""The search APIs that programs already speak, answered by any provider."""
