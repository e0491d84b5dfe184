"""Find faces, locate their landmarks and align them."""
