"""What a request says that takes no model to see."""
