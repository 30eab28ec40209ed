"""The forms that review, sign and undo."""
