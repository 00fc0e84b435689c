"""What an agent is told without asking, and the copies of its own memory files."""
