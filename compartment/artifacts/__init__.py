"""Results that agents share by reference, query in place and reuse while their inputs hold."""
