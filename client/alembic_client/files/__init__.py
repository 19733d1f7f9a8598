"""Files that people bring and take away: finding, decoding, parsing and writing them."""
