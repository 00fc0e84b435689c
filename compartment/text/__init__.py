"""Pure functions of text: claims, dates, terms and secret masking."""
