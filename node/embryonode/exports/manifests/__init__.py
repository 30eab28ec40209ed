"""Spreadsheets in which a laboratory describes its files."""
