"""The encrypted file: keys, connections, the schema, and the only code that changes a record."""
