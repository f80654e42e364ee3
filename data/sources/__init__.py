"""Other people's data, brought from pinned commits and converted to suites. None of it is kept in this repository."""
