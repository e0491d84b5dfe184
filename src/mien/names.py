"""People's names: one spelling to store, and one key for all the names that look alike."""

import re
import unicodedata

_SPACES = re.compile("[ \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")  # Unicode's categories Zs, Zl, Zp
# Left behind by word processors and web pages: soft hyphens, zero-width spaces and marks of writing direction.
_LAYOUT = re.compile("[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]")
# The rest of Unicode's Default_Ignorable_Code_Point. Some scripts and emoji need these to take their shape.
_SHAPING = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200c\u200d\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc`\xb4", "'") | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
)


def person_name(text: str) -> str:
    """One spelling of a name, with single plain spaces and no invisible layout marks.

    Accents are composed: macOS stores them apart from their letters, and keyboards don't.
    """
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _LAYOUT.sub("", text)).strip())


def name_key(text: str) -> str:
    """Equal for names that a reader would take for the same. Case and accents still tell names apart."""
    return person_name(unicodedata.normalize("NFKC", _SHAPING.sub("", text).translate(_PUNCTUATION)))
