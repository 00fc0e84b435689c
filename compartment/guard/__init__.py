"""The drift guard: rules that an agent is reminded of, and patterns that stop its tool calls."""
