"""Model weights that ship with Compartment, with their manifest and licences."""
