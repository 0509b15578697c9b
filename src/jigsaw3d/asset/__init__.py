"""Assets as glTF documents: reading, editing and writing them."""
