CALLS = {"tokens.current": lambda it: [{}]}
