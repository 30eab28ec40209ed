"""Trains and scores the quality model. It needs torch, and nothing imports it while serving."""
