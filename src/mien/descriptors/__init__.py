"""Turn aligned faces into vectors."""
