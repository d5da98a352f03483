"""Label files in; yes, no or unknown ground out."""
