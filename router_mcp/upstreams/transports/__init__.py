"""How an upstream is reached: as a child process, or over HTTP."""
