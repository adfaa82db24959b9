"""Topics, ACLs, and why a connection fails."""
