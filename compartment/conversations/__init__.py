"""Past conversations, kept turn by turn and word for word, apart from memories."""
