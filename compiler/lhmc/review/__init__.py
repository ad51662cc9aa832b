"""What changes between two estates, and what that will do in production."""
