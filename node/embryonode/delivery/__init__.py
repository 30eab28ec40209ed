"""Hands a report to a PACS, an EHR or a folder. Retries belong to the caller."""
