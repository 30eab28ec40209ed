"""CoSTeM: complementary spatial and temporal pattern mining, for a clinic to train."""
