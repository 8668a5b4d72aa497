"""One reader per native layout."""
