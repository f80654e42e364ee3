"""A deterministic world of devices, in which an agent's whole conduct is graded."""
