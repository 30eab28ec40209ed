"""What people enter, sign, correct and take back."""
