"""Reference packs: facts that are not the user's own."""
