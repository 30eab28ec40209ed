"""The whole round trip on loopback: a sender, the node and a small PACS."""
