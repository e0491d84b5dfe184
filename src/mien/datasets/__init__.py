"""Read photo collections and protocol lists as their makers distribute them."""
