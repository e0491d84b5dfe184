"""Follow every face through a clip or a live stream, and pool each appearance into one template."""
