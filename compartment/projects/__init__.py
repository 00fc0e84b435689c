"""Projects: which there are, what belongs to none, and which are kept out of capture."""
