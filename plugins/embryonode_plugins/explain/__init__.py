"""Explains a finding with LIME."""
