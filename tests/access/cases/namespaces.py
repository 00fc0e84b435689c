CALLS = {"namespaces.namespaces": lambda it: [{}]}
