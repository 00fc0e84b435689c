"""What every capability stands on: the table of operations, the open vault, settings and scope."""
