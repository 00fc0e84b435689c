"""The scripted work of `collaboration.py`."""
