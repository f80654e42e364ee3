"""What the upstreams offer, checked, named and filtered."""
