"""From pixels to what models look at: decoding, fusion and localisation."""
