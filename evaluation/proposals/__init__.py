"""Three ways to propose a whole call, and their scores."""
