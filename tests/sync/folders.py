from compartment.sync.folder import survey
from compartment.sync.keys import Passphrase


def plain_text(folder, passphrase):
    """All that a holder of the passphrase can read in a folder, of damaged files too."""
    opener, parts = Passphrase(passphrase, None), []
    for file in survey(folder):
        if file.header and (key := opener.key_to(file.header)):
            file.open_with(key)
            with file.noting_faults():
                for part in file.parts():
                    parts.append(repr(part))
    return "\n".join(parts)
