"""Server lists in every client's dialect, and registration with a client."""
