"""The paper's fusion networks, which learn to imitate the Laplacian pyramid."""
