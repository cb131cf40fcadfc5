"""Edit the user's setup: the login service, and the agent's settings."""
