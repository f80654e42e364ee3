"""From a selected tool to a whole call, which is proposed and never run."""
