"""How the node reaches a peer, and is reached: DIMSE, HTTP and TLS."""
