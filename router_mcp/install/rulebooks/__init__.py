"""What each client enforces for a server or a tool, read from all the files where it keeps that."""
