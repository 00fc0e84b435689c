"""Handoffs: who asks whom for what, by when, and with what proof it was done."""
