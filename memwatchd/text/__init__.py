"""Pure functions on bytes and lines. Nothing here touches a file."""
