"""The task set whose words must be understood, and how models are trained for it and play it."""
