"""What a running node shows of itself: its log, metrics, health and readiness."""
