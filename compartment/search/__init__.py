"""Finding records by meaning and by wording: indexes in RAM, and the one ranker."""
