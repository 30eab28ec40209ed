"""Trains and scores Gardner models. Nothing here is imported when serving."""
