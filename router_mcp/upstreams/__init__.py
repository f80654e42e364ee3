"""The servers behind the router: transports, one supervised connection each, and the catalog."""
