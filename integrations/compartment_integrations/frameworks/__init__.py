"""Adapters that give agent frameworks a vault as their own kind of memory. Each needs its extra."""
