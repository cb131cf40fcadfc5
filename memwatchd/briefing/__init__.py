"""What the agent is given when a conversation starts."""
