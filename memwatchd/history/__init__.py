"""What memwatchd remembers: changes and how to reverse them, snapshots, and what it has told."""
