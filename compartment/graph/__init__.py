"""The graph: who and what is related how, and when."""
