"""The least that a table accepts."""

ROW = {"key": "k", "identifier": "E1", "revision": 1, "state": "waiting", "attempts": 0}
