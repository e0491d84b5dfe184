"""Face verification on any CPU, with answers that say how sure they are."""
