"""What stored things were made from, and whether that has changed since."""
