"""People's names."""

import unicodedata


def person_name(text: str) -> str:
    """One spelling of a name: macOS stores accents apart from their letters, and keyboards don't."""
    return unicodedata.normalize("NFC", text.strip())
